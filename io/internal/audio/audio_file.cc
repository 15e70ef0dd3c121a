#include "shapeline/io/internal/audio/audio_file.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <shared_mutex>
#include <utility>
#include <vector>

#include "shapeline/base/fast_paths.h"
#include "shapeline/io/internal/audio/audio_frames.h"
#include "shapeline/io/internal/audio/ffmpeg_decoder.h"
#include "shapeline/io/internal/audio/mpeg_decoder.h"
#include "shapeline/io/internal/audio/wav_24_in_32.h"
#include "shapeline/io/internal/file_errors.h"
#include "shapeline/io/internal/other_formats.h"

namespace shapeline::internal {
namespace {

// In these a zero byte is a loud sample, or no valid packet.
constexpr int kEncodingsWithoutZeros[] = {
    SF_FORMAT_PCM_U8,  SF_FORMAT_ULAW,    SF_FORMAT_ALAW,    SF_FORMAT_GSM610,
    SF_FORMAT_ALAC_16, SF_FORMAT_ALAC_20, SF_FORMAT_ALAC_24, SF_FORMAT_ALAC_32};

}  // namespace

absl::StatusOr<std::unique_ptr<AudioFile>> AudioFile::Open(
    const std::string& path, const ReadLimits& limits) {
  SL_ASSIGN_OR_RETURN(auto bytes, OpenFile(path));
  return Open(std::move(bytes), limits);
}

absl::StatusOr<std::unique_ptr<AudioFile>> AudioFile::Open(
    std::unique_ptr<ByteSource> bytes, const ReadLimits& limits) {
  if (bytes->size() == 0) return BadData("the file is empty");
  SL_ASSIGN_OR_RETURN(const int64_t start, FindAudioStart(*bytes));
  const int64_t size = bytes->size();
  bytes = SliceBytes(std::move(bytes), start, size);
  auto file = std::make_unique<AudioFile>(std::move(bytes), limits);
  SL_RETURN_IF_ERROR(FastPathsEnabled() ? file->OpenPlainly()
                                        : file->OpenInLibrary());
  return file;
}

absl::Status AudioFile::OpenPlainly() {
  // Only whether the samples are floats matters of their format.
  const auto describe = [this](const auto& plain, bool floats) {
    info_ = {.frames = plain.samples,
             .samplerate = plain.rate,
             .channels = plain.channels,
             .format = floats ? SF_FORMAT_FLOAT : SF_FORMAT_PCM_32,
             .sections = 1,
             .seekable = 1};
    plain_ = true;
    return CheckLimit(plain.samples);
  };
  wav_ = PlainWav::Find(*bytes_);
  if (wav_) return describe(*wav_, wav_->floats);
  flac_ = PlainFlac::Find(*bytes_);
  return flac_ ? describe(*flac_, false) : OpenInLibrary();
}

absl::Status AudioFile::OpenInLibrary() {
  plain_ = false;
  wav_.reset();
  SL_ASSIGN_OR_RETURN(track_, FindAudioTrack(*bytes_, limits_));
  if (track_) {
    bytes_ = SliceBytes(std::move(bytes_), 0, track_->bytes);
    return Start();
  }
  SL_ASSIGN_OR_RETURN(const int64_t end, FindSamplesEnd(*bytes_));
  SL_ASSIGN_OR_RETURN(bytes_,
                      Align24BitSamples(SliceBytes(std::move(bytes_), 0, end)));
  SL_ASSIGN_OR_RETURN(const HeaderPatch size, CheckAudioHeader(*bytes_));
  SL_ASSIGN_OR_RETURN(const auto frames, FindMpegInWav(*bytes_));
  if (frames)
    bytes_ = SliceBytes(std::move(bytes_), frames->begin, frames->end);
  SL_ASSIGN_OR_RETURN(mpeg_, IsMpegAudio(*bytes_));
  mpeg_ = mpeg_ || frames;
  if (mpeg_) return Start();
  SL_ASSIGN_OR_RETURN(patches_, HideWavTags(*bytes_, size));
  patches_.push_back(size);
  SL_RETURN_IF_ERROR(Start());
  if (info_.frames == SF_COUNT_MAX) return absl::OkStatus();
  return CheckLimit(info_.frames);
}

AudioFile::~AudioFile() {
  if (file_ != nullptr) sf_close(file_);
}

int64_t AudioFile::Supply(std::byte* out, int64_t size) {
  const int64_t offset = cursor_->offset();
  const int64_t got = cursor_->Read(out, size);
  for (const auto& [start, bytes] : patches_) {
    for (int64_t i = 0; i < std::ssize(bytes); ++i) {
      const int64_t at = start + i - offset;
      if (at >= 0 && at < got) out[at] = static_cast<std::byte>(bytes[i]);
    }
  }
  return got;
}

absl::Status AudioFile::Start() {
  position_ = 0;
  if (!mpeg_ && !track_) return StartLibsndfile();
  SL_ASSIGN_OR_RETURN(decoder_, track_ ? OpenFfmpegDecoder(*bytes_, *track_)
                                       : OpenMpegDecoder(*bytes_));
  info_ = {};
  info_.frames = SF_COUNT_MAX;
  info_.samplerate = decoder_->rate();
  info_.channels = decoder_->channels();
  return absl::OkStatus();
}

absl::Status AudioFile::StartLibsndfile() {
  if (file_ != nullptr) sf_close(std::exchange(file_, nullptr));
  SF_VIRTUAL_IO io = {};
  io.get_filelen = [](void* self) -> sf_count_t {
    return static_cast<AudioFile*>(self)->cursor_->size();
  };
  io.tell = [](void* self) -> sf_count_t {
    return static_cast<AudioFile*>(self)->cursor_->offset();
  };
  io.seek = [](sf_count_t offset, int whence, void* self) -> sf_count_t {
    return static_cast<AudioFile*>(self)->cursor_->Seek(offset, whence);
  };
  io.read = [](void* out, sf_count_t size, void* self) -> sf_count_t {
    return static_cast<AudioFile*>(self)->Supply(static_cast<std::byte*>(out),
                                                 size);
  };
  const auto open = [&] {
    cursor_ = std::make_unique<ByteCursor>(*bytes_);
    info_ = {};
    file_ = sf_open_virtual(&io, SFM_READ, &info_, this);
    return file_ != nullptr;
  };
  // Why an open failed is kept in a global, so a failure is repeated alone.
  static std::shared_mutex opening;
  if (const std::shared_lock together(opening); open()) return cursor_->error();
  const std::lock_guard alone(opening);
  return open() ? cursor_->error() : ExplainLibsndfileError();
}

absl::Status AudioFile::ExplainLibsndfileError() {
  SL_RETURN_IF_ERROR(cursor_->error());
  SL_RETURN_IF_ERROR(RefuseOtherFormat(*bytes_, Media::kAudio));
  SL_RETURN_IF_ERROR(RefuseOtherEncoding(*bytes_));
  SL_ASSIGN_OR_RETURN(const std::string& start, bytes_->Peek(0, 4));
  if (start == "OggS") SL_RETURN_IF_ERROR(CheckOggPages(*bytes_));
  if (sf_error(nullptr) == SF_ERR_UNRECOGNISED_FORMAT)
    return RefuseUnknownFormat(*bytes_, "audio");
  const std::string_view cause = sf_strerror(nullptr);
  // Its codes for these are not public.
  if (cause.find("unimplemented") != std::string_view::npos ||
      cause.find("nsupported") != std::string_view::npos) {
    return BadData(
        "libsndfile does not decode its encoding; convert it with `ffmpeg -i "
        "IN OUT.flac`");
  }
  return BadData("it is damaged: ", cause);
}

absl::Status AudioFile::CheckLimit(int64_t samples) const {
  if (samples <= limits_.samples / channels()) return absl::OkStatus();
  return OverLimit(Cat("it has ", samples, " x ", channels(), " samples"),
                   limits_.samples, "samples");
}

bool AudioFile::exact() const {
  switch (info_.format & SF_FORMAT_SUBMASK) {
    case SF_FORMAT_PCM_S8:
    case SF_FORMAT_PCM_U8:
    case SF_FORMAT_PCM_16:
    case SF_FORMAT_PCM_24:
    case SF_FORMAT_PCM_32:
    case SF_FORMAT_FLOAT:
    case SF_FORMAT_DOUBLE:
    case SF_FORMAT_ULAW:
    case SF_FORMAT_ALAW:
      return info_.seekable != 0 && info_.frames != SF_COUNT_MAX;
    default:
      return false;
  }
}

absl::StatusOr<int64_t> AudioFile::Measure(int64_t first, int64_t count) {
  if (plain_) SL_RETURN_IF_ERROR(OpenInLibrary());
  if (measured_ < 0) {
    kept_first_ = first;
    kept_most_ = count;
    SL_ASSIGN_OR_RETURN(measured_, Count());
  }
  return measured_;
}

absl::StatusOr<int64_t> AudioFile::Count() {
  if (container() == SF_FORMAT_FLAC) return CountFlac();
  if (mpeg_) {
    // A gapless file leaves out its tag's frame, a delay and some padding.
    constexpr int64_t kMostLeftOut = int64_t{6} * 1152;
    SL_ASSIGN_OR_RETURN(const int64_t held, CountMpegSamples(*bytes_));
    SL_RETURN_IF_ERROR(CheckLimit(held));
    SL_ASSIGN_OR_RETURN(const int64_t decoded, DecodeThrough());
    if (decoded + kMostLeftOut >= held) return decoded;
    return BadData("only ", decoded, " of its ", held,
                   " samples can be read, as when several files were joined; "
                   "encode it as one");
  }
  if (container() == SF_FORMAT_OGG) {
    SL_RETURN_IF_ERROR(CheckOggPages(*bytes_));
    SL_ASSIGN_OR_RETURN(const int64_t decoded, DecodeThrough());
    if (decoded == info_.frames || info_.frames == SF_COUNT_MAX) return decoded;
    return BadData("it is damaged: only ", decoded, " of its ", info_.frames,
                   " samples can be read");
  }
  if (std::ranges::count(kEncodingsWithoutZeros,
                         info_.format & SF_FORMAT_SUBMASK) > 0) {
    SL_RETURN_IF_ERROR(RefuseZeroedSamples(*bytes_));
  }
  if (exact()) return info_.frames;
  return DecodeThrough();
}

absl::StatusOr<int64_t> AudioFile::CountFlac() {
  if (!exact()) {
    SL_RETURN_IF_ERROR(CheckFlacFrames(*bytes_));
    return DecodeThrough();
  }
  // The last sample vouches for the length, at the cost of a frame or two.
  const int64_t stated = info_.frames;
  std::vector<float> last(channels());
  if (stated == 0 || Read(stated - 1, 1, last.data()).ok()) return stated;
  SL_RETURN_IF_ERROR(Start());
  if (DecodeThrough().value_or(-1) == stated) return stated;
  return BadData("it is truncated or damaged: its header promises ", stated,
                 " samples, but only ", position_, " can be read");
}

absl::StatusOr<int64_t> AudioFile::DecodeThrough() {
  if (position_ > 0) SL_RETURN_IF_ERROR(Start());
  const int64_t most = limits_.samples / channels();
  SL_RETURN_IF_ERROR(DecodeOn(std::min(kept_first_, most), nullptr).status());
  SL_RETURN_IF_ERROR(
      DecodeKept(position_ + std::min(kept_most_, most - position_)));
  SL_RETURN_IF_ERROR(DecodeOn(most - position_, nullptr).status());
  SL_RETURN_IF_ERROR(DecodeOn(1, nullptr).status());
  SL_RETURN_IF_ERROR(CheckLimit(position_));
  return position_;
}

// In steps, since the file may end long before `end`.
absl::Status AudioFile::DecodeKept(int64_t end) {
  constexpr int64_t kKeptAtOnce = 1 << 16;
  kept_.clear();
  while (position_ < end) {
    const int64_t wanted = std::min(kKeptAtOnce, end - position_);
    const size_t size = kept_.size();
    kept_.resize(size + wanted * channels());
    SL_ASSIGN_OR_RETURN(const int64_t got, DecodeOn(wanted, &kept_[size]));
    kept_.resize(size + got * channels());
    if (got < wanted) break;
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> AudioFile::DecodeOn(int64_t most, float* out) {
  constexpr int64_t kDiscardedAtOnce = 1024;
  std::vector<float> discarded(out == nullptr ? kDiscardedAtOnce * channels()
                                              : 0);
  int64_t done = 0;
  while (done < most) {
    SL_ASSIGN_OR_RETURN(
        const int64_t got,
        out == nullptr ? DecodeSome(std::min(kDiscardedAtOnce, most - done),
                                    discarded.data())
                       : DecodeSome(most - done, out + done * channels()));
    if (got <= 0) break;
    done += got;
    position_ += got;
  }
  return done;
}

absl::StatusOr<int64_t> AudioFile::DecodeSome(int64_t most, float* out) {
  if (decoder_ != nullptr) return decoder_->Decode(most, out);
  const int64_t got = sf_readf_float(file_, out, most);
  SL_RETURN_IF_ERROR(cursor_->error());
  // libFLAC puts silence in the place of a damaged frame.
  if (container() == SF_FORMAT_FLAC && sf_error(file_) != SF_ERR_NO_ERROR)
    return BadData("it is damaged: ", sf_strerror(file_));
  return got;
}

absl::StatusOr<int64_t> AudioFile::Read(int64_t first, int64_t most,
                                        float* out) {
  if (most == 0) return 0;
  if (flac_ && first == 0 && most == flac_->samples) {
    SL_ASSIGN_OR_RETURN(const bool read, flac_->Read(*bytes_, out));
    if (read) return most;
  }
  if (plain_ && flac_) SL_RETURN_IF_ERROR(OpenInLibrary());
  if (wav_ && first + most <= wav_->samples) {
    SL_RETURN_IF_ERROR(wav_->Read(*bytes_, first, most, out));
    SL_RETURN_IF_ERROR(CheckFinite(first, most, out));
    return most;
  }
  if (const int64_t skipped = first - kept_first_;
      skipped >= 0 && skipped + most <= std::ssize(kept_) / channels()) {
    std::copy_n(kept_.data() + skipped * channels(), most * channels(), out);
    SL_RETURN_IF_ERROR(CheckFinite(first, most, out));
    return most;
  }
  if (wav_) SL_RETURN_IF_ERROR(Measure().status());
  if (!exact()) {
    if (first < position_) SL_RETURN_IF_ERROR(Start());
    SL_RETURN_IF_ERROR(DecodeOn(first - position_, nullptr).status());
  } else if (first != position_) {
    position_ = sf_seek(file_, first, SEEK_SET);
    if (position_ != first) {
      return BadData("it is damaged: cannot seek to sample ", first);
    }
  }
  SL_ASSIGN_OR_RETURN(const int64_t got, DecodeOn(most, out));
  if (got < most && exact()) {
    return BadData("it is damaged or truncated: it ends at sample ", position_,
                   ", before ", first + most);
  }
  SL_RETURN_IF_ERROR(CheckFinite(first, got, out));
  return got;
}

absl::Status AudioFile::CheckFinite(int64_t first, int64_t samples,
                                    const float* out) const {
  // No other encoding of libsndfile's can hold such values.
  const int encoding = info_.format & SF_FORMAT_SUBMASK;
  if (!track_ && encoding != SF_FORMAT_FLOAT && encoding != SF_FORMAT_DOUBLE) {
    return absl::OkStatus();
  }
  const float* end = out + samples * channels();
  const float* bad =
      std::find_if(out, end, [](float x) { return !std::isfinite(x); });
  if (bad == end) return absl::OkStatus();
  return BadData("sample ", first + (bad - out) / channels(), " is ", *bad);
}

}  // namespace shapeline::internal
