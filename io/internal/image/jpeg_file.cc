// libjpeg's headers need FILE, and each other, in this order.
// clang-format off
#include <cstdio>
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <algorithm>
#include <array>
#include <csetjmp>
#include <utility>
#include <vector>

#include "shapeline/io/internal/file_errors.h"
#include "shapeline/io/internal/image/exif.h"
#include "shapeline/io/internal/image/image_file.h"

namespace shapeline::internal {
namespace {

// Encoders write about ten, and each costs a pass over the whole image.
constexpr int kMostJpegScans = 500;
constexpr int64_t kJpegHeaderBlock = 16 << 10;
// libjpeg decodes the last few kilobytes of each block by a slower method.
constexpr int64_t kJpegDataBlock = 120 << 10;
constexpr std::string_view kJpegEnd = "\xFF\xD9";

// In place. Adobe's files hold what each ink leaves of white, and others the
// ink itself.
void CmykToRgb(uint8_t* pixels, int64_t count, bool adobe) {
  const int flip = adobe ? 0 : 255;
  for (int64_t i = 0; i < count; ++i) {
    const int white = pixels[4 * i + 3] ^ flip;
    for (int ink = 0; ink < 3; ++ink) {
      pixels[3 * i + ink] = ((pixels[4 * i + ink] ^ flip) * white + 127) / 255;
    }
  }
}

class JpegFile final : public ImageFile {
 public:
  JpegFile(std::unique_ptr<ByteSource> bytes, const ReadLimits& limits)
      : bytes_(std::move(bytes)), limits_(limits) {
    jpeg_.client_data = this;
    jpeg_.err = jpeg_std_error(&errors_);
    errors_.error_exit = Fail;
    errors_.emit_message = Warn;
    progress_.progress_monitor = CountScans;
    source_.init_source = source_.term_source = [](j_decompress_ptr) {};
    source_.fill_input_buffer = Supply;
    source_.skip_input_data = [](j_decompress_ptr jpeg, auto count) {
      Of(jpeg).Skip(count);
    };
    source_.resync_to_restart = jpeg_resync_to_restart;
  }
  ~JpegFile() override { jpeg_destroy_decompress(&jpeg_); }

  absl::Status ReadHeader() {
    SL_RETURN_IF_ERROR(Try([&] {
      jpeg_create_decompress(&jpeg_);
      jpeg_.src = &source_;
      jpeg_.progress = &progress_;
      jpeg_save_markers(&jpeg_, JPEG_APP0 + 1, 0xFFFF);
      jpeg_read_header(&jpeg_, TRUE);
    }));
    if (jpeg_.out_color_space == JCS_UNKNOWN) {
      return BadData("it is a JPEG of ", jpeg_.num_components,
                     " components, which is neither grey, RGB nor CMYK");
    }
    header_ = {.height = jpeg_.image_height,
               .width = jpeg_.image_width,
               .channels = jpeg_.num_components == 1 ? 1 : 3};
    for (const auto* marker = jpeg_.marker_list; marker != nullptr;
         marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data),
                                  marker->data_length);
      if (!data.starts_with("Exif")) continue;
      header_.orientation = ExifOrientation(data);
      break;
    }
    // A Huffman code spends at least a bit on each block.
    int64_t blocks = 0;
    for (const jpeg_component_info& component :
         absl::MakeSpan(jpeg_.comp_info, jpeg_.num_components)) {
      blocks += int64_t{component.width_in_blocks} * component.height_in_blocks;
    }
    return CheckSize(limits_, jpeg_.arith_code ? 0 : blocks / 8,
                     bytes_->size());
  }

  void Reduce(int divisor) override {
    jpeg_.scale_num = 1;
    jpeg_.scale_denom = divisor;
    header_.height = (header_.height + divisor - 1) / divisor;
    header_.width = (header_.width + divisor - 1) / divisor;
  }

  absl::Status CheckEnd() override {
    SL_ASSIGN_OR_RETURN(std::string block, bytes_->Peek(bytes_->size() - 2, 2));
    // Cameras put padding, and even videos, after the end.
    for (int64_t at = offset_ - source_.bytes_in_buffer;
         block.find(kJpegEnd) == std::string::npos; at += kJpegHeaderBlock) {
      SL_ASSIGN_OR_RETURN(block, bytes_->Peek(at, kJpegHeaderBlock + 1));
      if (block.empty()) return Truncated();
    }
    return absl::OkStatus();
  }

  absl::Status Read(const Region& region, bool, TakeRow take) override {
    // Colours are interpolated from their neighbours, so the edge of what is
    // decoded must stay clear of the region.
    const int64_t margin = int64_t{DCTSIZE} * jpeg_.max_h_samp_factor;
    JDIMENSION left = std::max<int64_t>(region.left - margin, 0);
    JDIMENSION width =
        std::min(region.left + region.width + margin, header_.width) - left;
    SL_RETURN_IF_ERROR(Try([&] {
      // Smoothing guesses at missing scans, and differently in a crop.
      jpeg_.do_block_smoothing = FALSE;
      jpeg_start_decompress(&jpeg_);
      jpeg_crop_scanline(&jpeg_, &left, &width);
      if (region.top > 0) jpeg_skip_scanlines(&jpeg_, region.top);
    }));
    // libjpeg-turbo writes an aligned row past the cache, which makes reading
    // it back slow. So this one starts at an odd address.
    std::vector<uint8_t> line(size_t{width} * jpeg_.output_components + 1);
    uint8_t* start = line.data() + 1;
    uint8_t* pixels = start + (region.left - left) * jpeg_.output_components;
    for (int64_t row = 0; row < region.height; ++row) {
      SL_RETURN_IF_ERROR(Try([&] { jpeg_read_scanlines(&jpeg_, &start, 1); }));
      if (jpeg_.out_color_space == JCS_CMYK) {
        CmykToRgb(pixels, region.width, jpeg_.saw_Adobe_marker != 0);
      }
      SL_RETURN_IF_ERROR(take(row, pixels));
    }
    if (region.top + region.height < header_.height) return absl::OkStatus();
    return Try([&] { jpeg_finish_decompress(&jpeg_); });
  }

 private:
  static JpegFile& Of(const auto* jpeg) {
    return *static_cast<JpegFile*>(jpeg->client_data);
  }

  static absl::Status Truncated() {
    return BadData("it is truncated: the JPEG has no end marker");
  }

  // libjpeg fails by a long jump, so `step` may hold nothing with a destructor.
  template <typename Step>
  absl::Status Try(const Step& step) {
    if (setjmp(escape_) != 0) return error_;
    step();
    return absl::OkStatus();
  }

  static void Fail(j_common_ptr jpeg) {
    std::array<char, JMSG_LENGTH_MAX> message = {};
    jpeg->err->format_message(jpeg, message.data());
    const int code = jpeg->err->msg_code;
    Of(jpeg).error_ =
        code == JERR_BAD_PRECISION || code == JERR_SOF_UNSUPPORTED
            ? BadData("it is a kind of JPEG that libjpeg does not decode (",
                      message.data(),
                      "); convert it with `ffmpeg -i IN OUT.png`")
            : BadData("it is damaged: ", message.data());
    std::longjmp(Of(jpeg).escape_, 1);
  }

  // After most warnings libjpeg makes pixels up. Valid files cause these.
  static void Warn(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR &&
        code != JWRN_ADOBE_XFORM && code != JWRN_NOT_SEQUENTIAL) {
      Fail(jpeg);
    }
  }

  static void CountScans(j_common_ptr jpeg) {
    JpegFile& file = Of(jpeg);
    if (file.jpeg_.input_scan_number <= kMostJpegScans) return;
    file.error_ =
        BadData("it is a JPEG of more than ", kMostJpegScans, " scans");
    std::longjmp(file.escape_, 1);
  }

  static boolean Supply(j_decompress_ptr jpeg) {
    JpegFile& file = Of(jpeg);
    file.error_ = file.Fetch();
    if (!file.error_.ok()) std::longjmp(file.escape_, 1);
    return TRUE;
  }

  absl::Status Fetch() {
    int64_t size =
        std::min(header_.height == 0 ? kJpegHeaderBlock : kJpegDataBlock,
                 bytes_->size() - offset_);
    if (size <= 0) return Truncated();
    if (header_.height == 0) {
      size = std::min(size, limits_.header_bytes - offset_);
      if (size <= 0) {
        return OverLimit("its header has too many bytes", limits_.header_bytes,
                         "header_bytes");
      }
    }
    source_.next_input_byte = buffer_.get();
    source_.bytes_in_buffer = size;
    return bytes_->ReadExactly(std::exchange(offset_, offset_ + size),
                               buffer_.get(), size);
  }

  void Skip(int64_t count) {
    if (count <= 0) return;
    const int64_t held = std::min<int64_t>(count, source_.bytes_in_buffer);
    source_.next_input_byte += held;
    source_.bytes_in_buffer -= held;
    offset_ += count - held;
  }

  std::unique_ptr<ByteSource> bytes_;
  ReadLimits limits_;
  jpeg_decompress_struct jpeg_ = {};
  jpeg_error_mgr errors_ = {};
  jpeg_source_mgr source_ = {};
  jpeg_progress_mgr progress_ = {};
  std::jmp_buf escape_ = {};
  absl::Status error_;
  int64_t offset_ = 0;  // Of the byte after the buffer's last.
  std::unique_ptr<uint8_t[]> buffer_ =
      std::make_unique_for_overwrite<uint8_t[]>(kJpegDataBlock);
};

}  // namespace

absl::StatusOr<std::unique_ptr<ImageFile>> OpenJpeg(
    std::unique_ptr<ByteSource> bytes, const ReadLimits& limits) {
  auto file = std::make_unique<JpegFile>(std::move(bytes), limits);
  SL_RETURN_IF_ERROR(file->ReadHeader());
  return file;
}

}  // namespace shapeline::internal
