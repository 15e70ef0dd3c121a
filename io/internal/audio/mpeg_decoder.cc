#include "shapeline/io/internal/audio/mpeg_decoder.h"

#include <mpg123.h>

#include <new>

#include "shapeline/base/errors.h"
#include "shapeline/io/internal/audio/byte_cursor.h"

namespace shapeline::internal {
namespace {

class MpegDecoder final : public AudioDecoder {
 public:
  explicit MpegDecoder(ByteSource& bytes) : cursor_(bytes) {}
  ~MpegDecoder() override { mpg123_delete(handle_); }

  absl::Status Open() {
    handle_ = mpg123_new(nullptr, nullptr);
    if (handle_ == nullptr) throw std::bad_alloc();
    mpg123_param(handle_, MPG123_FLAGS,
                 MPG123_QUIET | MPG123_FORCE_FLOAT | MPG123_GAPLESS |
                     MPG123_NO_FRANKENSTEIN | MPG123_SKIP_ID3V2,
                 0);
    mpg123_replace_reader_handle(
        handle_,
        [](void* cursor, void* out, size_t size) -> ssize_t {
          return static_cast<ByteCursor*>(cursor)->Read(out, size);
        },
        [](void* cursor, off_t offset, int whence) -> off_t {
          return static_cast<ByteCursor*>(cursor)->Seek(offset, whence);
        },
        nullptr);
    mpg123_open_handle(handle_, &cursor_);
    return ReadFormat();
  }

  absl::StatusOr<int64_t> Decode(int64_t most, float* out) override {
    const size_t sample_bytes = channels() * sizeof(float);
    size_t bytes = 0;
    while (bytes == 0 && !ended_) {
      const int code = mpg123_read(handle_, out, most * sample_bytes, &bytes);
      SL_RETURN_IF_ERROR(cursor_.error());
      if (code == MPG123_NEW_FORMAT) {
        SL_RETURN_IF_ERROR(ReadFormat());
      } else {
        // Junk after the last frame is an error too. The framing tells whether
        // any frame is missing.
        ended_ = code != MPG123_OK;
      }
    }
    return bytes / sample_bytes;
  }

 private:
  absl::Status ReadFormat() {
    long rate = 0;  // NOLINT(google-runtime-int): libmpg123's type.
    int channels = 0;
    int encoding = 0;
    const int code = mpg123_getformat(handle_, &rate, &channels, &encoding);
    SL_RETURN_IF_ERROR(cursor_.error());
    if (code != MPG123_OK || encoding != MPG123_ENC_FLOAT_32) {
      return BadData(
          "it is truncated or damaged: it starts as MPEG audio does, but has "
          "no frame that can be decoded");
    }
    return SetFormat(rate, channels);
  }

  ByteCursor cursor_;
  mpg123_handle* handle_ = nullptr;
  bool ended_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<AudioDecoder>> OpenMpegDecoder(
    ByteSource& bytes) {
  auto decoder = std::make_unique<MpegDecoder>(bytes);
  SL_RETURN_IF_ERROR(decoder->Open());
  return decoder;
}

}  // namespace shapeline::internal
