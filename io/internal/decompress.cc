#include "shapeline/io/internal/decompress.h"

#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <array>
#include <new>
#include <string>
#include <utility>

#include "shapeline/base/errors.h"

namespace shapeline::internal {
namespace {

constexpr int64_t kStreamBlockBytes = 1 << 16;

class PlainStream final : public ByteStream {
 public:
  explicit PlainStream(std::unique_ptr<ByteSource> source)
      : source_(std::move(source)) {}

  absl::StatusOr<std::string_view> Next() override {
    block_.resize(std::min(source_->size() - offset_, kStreamBlockBytes));
    if (block_.empty()) return std::string_view();
    SL_RETURN_IF_ERROR(
        source_->ReadExactly(offset_, block_.data(), std::ssize(block_)));
    offset_ += std::ssize(block_);
    return std::string_view(block_);
  }

  bool compressed() const override { return false; }

 private:
  std::unique_ptr<ByteSource> source_;
  int64_t offset_ = 0;
  std::string block_;
};

// Feeds a library's streaming decoder.
class DecodedStream : public ByteStream {
 public:
  DecodedStream(const char* format, std::unique_ptr<ByteSource> source)
      : format_(format), source_(std::move(source)) {}
  DecodedStream(const DecodedStream&) = delete;
  DecodedStream& operator=(const DecodedStream&) = delete;

  absl::StatusOr<std::string_view> Next() final {
    while (true) {
      if (input_.empty()) {
        SL_ASSIGN_OR_RETURN(input_, source_.Next());
      }
      const bool ended = input_.empty();
      if (ended && !in_frame_) return std::string_view();
      SL_ASSIGN_OR_RETURN(const size_t size, Decode(absl::MakeSpan(output_)));
      if (size > 0) return std::string_view(output_.data(), size);
      if (ended && in_frame_) {
        return BadData("it is truncated: its ", format_,
                       " data ends early; copy or download it again");
      }
    }
  }

  bool compressed() const final { return true; }

 protected:
  // Takes from `input_`, updates `in_frame_`, and returns the bytes written.
  virtual absl::StatusOr<size_t> Decode(absl::Span<char> out) = 0;

  absl::Status Damaged(std::string_view cause) const {
    return BadData("its ", format_, " data is damaged: ", cause);
  }

  std::string_view input_;
  bool in_frame_ = false;

 private:
  const char* format_;
  PlainStream source_;
  std::array<char, kStreamBlockBytes> output_;
};

class GzipStream final : public DecodedStream {
 public:
  explicit GzipStream(std::unique_ptr<ByteSource> source)
      : DecodedStream("gzip", std::move(source)) {
    constexpr int kGzipHeader = 16;
    if (inflateInit2(&zlib_, MAX_WBITS + kGzipHeader) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  ~GzipStream() override { inflateEnd(&zlib_); }

 private:
  absl::StatusOr<size_t> Decode(absl::Span<char> out) override {
    if (!in_frame_) {  // Like gzip, accept the zeros that pad a last block.
      input_.remove_prefix(
          std::min(input_.find_first_not_of('\0'), input_.size()));
      if (input_.empty()) return 0;
    }
    zlib_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input_.data()));
    zlib_.avail_in = input_.size();
    zlib_.next_out = reinterpret_cast<Bytef*>(out.data());
    zlib_.avail_out = out.size();
    const int result = inflate(&zlib_, Z_NO_FLUSH);
    if (result == Z_MEM_ERROR) throw std::bad_alloc();
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) {
      return Damaged(zlib_.msg != nullptr ? zlib_.msg : zError(result));
    }
    input_.remove_prefix(input_.size() - zlib_.avail_in);
    in_frame_ = result != Z_STREAM_END;
    if (!in_frame_) inflateReset(&zlib_);
    return out.size() - zlib_.avail_out;
  }

  z_stream zlib_ = {};
};

class ZstdStream final : public DecodedStream {
 public:
  explicit ZstdStream(std::unique_ptr<ByteSource> source)
      : DecodedStream("zstd", std::move(source)), zstd_(ZSTD_createDStream()) {
    if (zstd_ == nullptr) throw std::bad_alloc();
  }
  ~ZstdStream() override { ZSTD_freeDStream(zstd_); }

 private:
  absl::StatusOr<size_t> Decode(absl::Span<char> out) override {
    ZSTD_inBuffer from = {input_.data(), input_.size(), 0};
    ZSTD_outBuffer to = {out.data(), out.size(), 0};
    const size_t result = ZSTD_decompressStream(zstd_, &to, &from);
    switch (ZSTD_getErrorCode(result)) {
      case ZSTD_error_no_error:
        break;
      case ZSTD_error_memory_allocation:
        throw std::bad_alloc();
      case ZSTD_error_frameParameter_windowTooLarge:
        return BadData(
            "its zstd window is beyond 128 MiB; decompress it with `zstd -d "
            "--long=31`");
      case ZSTD_error_dictionary_wrong:
        return BadData(
            "its zstd data needs a dictionary; decompress it with `zstd -d -D "
            "DICTIONARY`");
      default:
        return Damaged(ZSTD_getErrorName(result));
    }
    input_.remove_prefix(from.pos);
    in_frame_ = result != 0;
    return to.pos;
  }

  ZSTD_DStream* zstd_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ByteStream>> Decompress(
    std::unique_ptr<ByteSource> source) {
  SL_ASSIGN_OR_RETURN(const std::string start, source->Peek(0, 4));
  if (start.starts_with("\x1F\x8B")) {
    return std::make_unique<GzipStream>(std::move(source));
  }
  // pzstd starts with a frame that is to be skipped.
  const uint64_t magic = LittleEndian(start);
  if (magic == ZSTD_MAGICNUMBER ||
      (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
    return std::make_unique<ZstdStream>(std::move(source));
  }
  return std::make_unique<PlainStream>(std::move(source));
}

}  // namespace shapeline::internal
