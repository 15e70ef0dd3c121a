// RFC 9649: a RIFF file with one chunk of pixels, and maybe EXIF after it.
#include <webp/decode.h>

#include <algorithm>
#include <new>
#include <string>
#include <utility>

#include "shapeline/io/internal/file_errors.h"
#include "shapeline/io/internal/image/exif.h"
#include "shapeline/io/internal/image/image_file.h"

namespace shapeline::internal {
namespace {

const uint8_t* WebpData(const std::string& bytes) {
  return reinterpret_cast<const uint8_t*>(bytes.data());
}

// Settings for libwebp, and the pixels that it then allocates.
struct WebpDecoding : WebPDecoderConfig {
  WebpDecoding() : WebPDecoderConfig() { WebPInitDecoderConfig(this); }
  WebpDecoding(const WebpDecoding&) = delete;
  WebpDecoding& operator=(const WebpDecoding&) = delete;
  ~WebpDecoding() { WebPFreeDecBuffer(&output); }
};

class WebpFile final : public ImageFile {
 public:
  WebpFile(std::unique_ptr<ByteSource> bytes, const ReadLimits& limits)
      : bytes_(std::move(bytes)), limits_(limits) {}

  absl::Status ReadHeader() {
    SL_RETURN_IF_ERROR(ReadChunks());
    // The pixels' own header is at most this long.
    SL_ASSIGN_OR_RETURN(const std::string& start,
                        bytes_->Peek(0, pixels_begin_ + 10));
    WebPBitstreamFeatures features = {};
    SL_RETURN_IF_ERROR(
        Check(WebPGetFeatures(WebpData(start), start.size(), &features)));
    header_.height = features.height;
    header_.width = features.width;
    header_.channels = features.has_alpha != 0 ? 4 : 3;
    // A lossless image of one colour takes no bytes at all.
    return CheckSize(limits_, 0, bytes_->size());
  }

  // Zeros decode as well as any other bytes. But an encoder writes only those
  // that are needed, so an image that is complete without them is damaged.
  absl::Status CheckEnd() override {
    constexpr int64_t kZeros = 32;
    if (pixels_end_ - pixels_begin_ <= kZeros) return absl::OkStatus();
    SL_ASSIGN_OR_RETURN(const std::string& tail,
                        bytes_->Peek(pixels_end_ - kZeros, kZeros));
    if (tail != std::string(kZeros, '\0')) return absl::OkStatus();
    SL_ASSIGN_OR_RETURN(const std::string& file, bytes_->Peek(0, end_));
    const std::unique_ptr<WebPIDecoder, void (*)(WebPIDecoder*)> decoder(
        WebPINewDecoder(nullptr), WebPIDelete);
    if (decoder == nullptr) throw std::bad_alloc();
    const auto decode_until = [&](int64_t end) {
      const VP8StatusCode code =
          WebPIUpdate(decoder.get(), WebpData(file), end);
      if (code == VP8_STATUS_OUT_OF_MEMORY) throw std::bad_alloc();
      return code;
    };
    if (decode_until(pixels_end_ - kZeros / 2) == VP8_STATUS_SUSPENDED &&
        decode_until(end_) == VP8_STATUS_OK) {
      return absl::OkStatus();
    }
    return BadData(
        "it is damaged: its pixel data ends in zeros, as after an interrupted "
        "download");
  }

  absl::Status Read(const Region& region, bool, TakeRow take) override {
    // Colours are interpolated from their neighbours, so the edge of what is
    // decoded must stay clear of the region. It must also be even.
    constexpr int64_t kMargin = 2;
    const int64_t top = std::max<int64_t>(region.top - kMargin, 0) & ~1;
    const int64_t left = std::max<int64_t>(region.left - kMargin, 0) & ~1;
    WebpDecoding decoding;
    WebPDecoderOptions& options = decoding.options;
    options.use_cropping = 1;
    options.crop_top = top;
    options.crop_left = left;
    options.crop_height =
        std::min(region.top + region.height + kMargin, header_.height) - top;
    options.crop_width =
        std::min(region.left + region.width + kMargin, header_.width) - left;
    decoding.output.colorspace = header_.channels == 4 ? MODE_RGBA : MODE_RGB;
    SL_ASSIGN_OR_RETURN(const std::string& file, bytes_->Peek(0, end_));
    SL_RETURN_IF_ERROR(
        Check(WebPDecode(WebpData(file), file.size(), &decoding)));
    const WebPRGBABuffer& pixels = decoding.output.u.RGBA;
    const uint8_t* corner = pixels.rgba + (region.top - top) * pixels.stride +
                            (region.left - left) * header_.channels;
    for (int64_t row = 0; row < region.height; ++row)
      SL_RETURN_IF_ERROR(take(row, corner + row * pixels.stride));
    return absl::OkStatus();
  }

 private:
  static absl::Status Check(VP8StatusCode code) {
    if (code == VP8_STATUS_OK) return absl::OkStatus();
    if (code == VP8_STATUS_OUT_OF_MEMORY) throw std::bad_alloc();
    return BadData("it is damaged: libwebp cannot decode it");
  }

  absl::Status ReadChunks() {
    constexpr int kMostChunks = 4096;
    SL_ASSIGN_OR_RETURN(const std::string& size, bytes_->Peek(4, 4));
    end_ = 8 + static_cast<int64_t>(LittleEndian(size));
    if (end_ > bytes_->size()) {
      return BadData("it is truncated: its header promises ", end_,
                     " bytes, but it has only ", bytes_->size());
    }
    int64_t at = 12;
    for (int left = kMostChunks; left > 0 && at + 8 <= end_; --left) {
      SL_ASSIGN_OR_RETURN(const std::string& head, bytes_->Peek(at, 8));
      const int64_t begin = at + 8;
      const int64_t end =
          begin + static_cast<int64_t>(LittleEndian(head.substr(4)));
      // Zeros may have taken the place of the orientation.
      if (end > end_ || head[0] == '\0') {
        return BadData("it is damaged: its WebP chunks are invalid from byte ",
                       at);
      }
      SL_RETURN_IF_ERROR(NoteChunk(head.substr(0, 4), begin, end));
      at = end + end % 2;
    }
    if (pixels_begin_ > 0) return absl::OkStatus();
    return BadData("it is damaged: it is a WebP without pixels");
  }

  absl::Status NoteChunk(std::string_view id, int64_t begin, int64_t end) {
    if (id == "ANMF") {
      return BadData(
          "it is an animated WebP; take out its first frame with `magick "
          "'IN[0]' OUT.png`");
    }
    if (id == "EXIF") {
      SL_ASSIGN_OR_RETURN(
          const std::string& block,
          bytes_->Peek(begin, std::min(end - begin, kMostExifBytes)));
      header_.orientation = ExifOrientation(block);
    } else if (pixels_begin_ == 0 && (id == "VP8 " || id == "VP8L")) {
      pixels_begin_ = begin;
      pixels_end_ = end;
    } else if (pixels_begin_ == 0 && id != "ALPH" &&
               end > limits_.header_bytes) {
      return OverLimit("its header has too many bytes", limits_.header_bytes,
                       "header_bytes");
    }
    return absl::OkStatus();
  }

  std::unique_ptr<ByteSource> bytes_;
  ReadLimits limits_;
  int64_t end_ = 0;  // Of the RIFF chunk.
  int64_t pixels_begin_ = 0;
  int64_t pixels_end_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ImageFile>> OpenWebp(
    std::unique_ptr<ByteSource> bytes, const ReadLimits& limits) {
  auto file = std::make_unique<WebpFile>(std::move(bytes), limits);
  SL_RETURN_IF_ERROR(file->ReadHeader());
  return file;
}

}  // namespace shapeline::internal
