#include "shapeline/io/internal/audio/audio_decoder.h"

#include "shapeline/base/errors.h"

namespace shapeline::internal {

absl::Status AudioDecoder::SetFormat(int64_t rate, int channels) {
  if (rate < 1 || channels < 1) {
    return BadData("it is damaged: it states ", channels, " channels at ", rate,
                   " Hz");
  }
  if (rate_ == 0) {
    rate_ = static_cast<int>(rate);
    channels_ = channels;
  }
  if (rate == rate_ && channels == channels_) return absl::OkStatus();
  return BadData("it changes from ", channels_, " x ", rate_, " Hz to ",
                 channels, " x ", rate,
                 " Hz, as when several files were joined; convert it with "
                 "`ffmpeg -i IN OUT.flac`");
}

}  // namespace shapeline::internal
