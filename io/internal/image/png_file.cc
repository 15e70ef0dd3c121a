#include <png.h>
#include <zlib.h>

#include <algorithm>
#include <csetjmp>
#include <string_view>
#include <utility>
#include <vector>

#include "shapeline/base/fast_paths.h"
#include "shapeline/io/internal/file_errors.h"
#include "shapeline/io/internal/image/exif.h"
#include "shapeline/io/internal/image/image_file.h"
#include "shapeline/io/internal/image/plain_png.h"

namespace shapeline::internal {
namespace {

// A chunk is its size, its type, its data and a CRC of those two.
constexpr int64_t kPngChunkOverhead = 12;
constexpr int64_t kPngBlockBytes = 1 << 16;

class PngFile final : public ImageFile {
 public:
  PngFile(std::unique_ptr<ByteSource> bytes, const ReadLimits& limits)
      : bytes_(std::move(bytes)),
        limits_(limits),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, Fail,
                                    [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {}
  ~PngFile() override { png_destroy_read_struct(&png_, &info_, nullptr); }

  absl::Status ReadHeader() {
    if (info_ == nullptr) return absl::ResourceExhaustedError("out of memory");
    SL_RETURN_IF_ERROR(Try([&] {
      png_set_read_fn(png_, this, Supply);
      png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
      png_set_compression_buffer_size(png_, kPngBlockBytes);
      // Texts and profiles, of any size, are skipped and never inflated.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_set_chunk_malloc_max(png_, 0);
      png_read_info(png_, info_);
    }));
    const int color = png_get_color_type(png_, info_);
    const bool alpha = (color & PNG_COLOR_MASK_ALPHA) != 0 ||
                       png_get_valid(png_, info_, PNG_INFO_tRNS) != 0;
    header_ = {.height = png_get_image_height(png_, info_),
               .width = png_get_image_width(png_, info_),
               .channels = ((color & PNG_COLOR_MASK_COLOR) != 0 ? 3 : 1) +
                           (alpha ? 1 : 0),
               .bits = std::max<int>(8, png_get_bit_depth(png_, info_)),
               .has_indices = color == PNG_COLOR_TYPE_PALETTE ||
                              color == PNG_COLOR_TYPE_GRAY};
    SL_RETURN_IF_ERROR(ReadOrientation());
    const int pixel_bits =
        png_get_bit_depth(png_, info_) * png_get_channels(png_, info_);
    return CheckSize(
        limits_,
        header_.height * header_.width / (8 * kMostInflation) * pixel_bits,
        bytes_->size());
  }

  absl::Status CheckEnd() override {
    // Nearly every file ends with this chunk, which spares a walk over all.
    SL_ASSIGN_OR_RETURN(const std::string& end,
                        bytes_->Peek(bytes_->size() - 8, 8));
    if (end == "IEND\xAE\x42\x60\x82") return absl::OkStatus();
    for (int64_t chunk = chunk_; chunk + kPngChunkOverhead <= bytes_->size();) {
      SL_ASSIGN_OR_RETURN(const std::string& head, bytes_->Peek(chunk, 8));
      if (head.ends_with("IEND")) return absl::OkStatus();
      chunk += kPngChunkOverhead + BigEndian(head.substr(0, 4));
    }
    return BadData("it is truncated: the PNG has no IEND chunk");
  }

  absl::Status Read(const Region& region, bool indices, TakeRow take) override {
    const bool palette =
        png_get_color_type(png_, info_) == PNG_COLOR_TYPE_PALETTE;
    const auto deliver = [&](int64_t row, const uint8_t* pixels) {
      if (!palette || indices) return take(row, pixels);
      SL_RETURN_IF_ERROR(LookUp(pixels, region.width));
      return take(row, colors_.data());
    };
    if (ReadPlainly(region, palette || indices, deliver))
      return absl::OkStatus();
    int passes = 1;
    SL_RETURN_IF_ERROR(Try([&] {
      // libpng would turn an index beyond the palette into black.
      palette || indices ? png_set_packing(png_) : png_set_expand(png_);
      passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    }));
    const auto row_bytes = static_cast<int64_t>(png_get_rowbytes(png_, info_));
    // Each pass of an interlaced file adds to every row.
    std::vector<uint8_t> rows(row_bytes * (passes == 1 ? 1 : region.height));
    const int64_t bottom = region.top + region.height;
    for (int pass = 1; pass <= passes; ++pass) {
      for (int64_t y = 0; y < (pass < passes ? header_.height : bottom); ++y) {
        const int64_t row = y - region.top;
        uint8_t* pixels = row < 0 || y >= bottom
                              ? nullptr
                              : &rows[passes == 1 ? 0 : row * row_bytes];
        SL_RETURN_IF_ERROR(Try([&] { png_read_row(png_, pixels, nullptr); }));
        if (pixels == nullptr || pass < passes) continue;
        SL_RETURN_IF_ERROR(
            deliver(row, pixels + region.left * (row_bytes / header_.width)));
      }
    }
    if (bottom < header_.height) return CheckCurrentChunk();
    return Try([&] { png_read_end(png_, nullptr); });
  }

 private:
  // It leaves libpng where it was, at the first IDAT.
  bool ReadPlainly(const Region& region, bool as_stored, TakeRow take) {
    const int bits = png_get_bit_depth(png_, info_);
    if (bits < 8 || png_get_interlace_type(png_, info_) != PNG_INTERLACE_NONE ||
        (!as_stored && png_get_valid(png_, info_, PNG_INFO_tRNS) != 0) ||
        !FastPathsEnabled()) {
      return false;
    }
    return PlainPng{.first_chunk = chunk_,
                    .height = header_.height,
                    .width = header_.width,
                    .pixel_bytes = png_get_channels(png_, info_) * bits / 8}
        .Read(*bytes_, region, take);
  }

  // libpng fails by a long jump, so `step` may hold nothing with a destructor.
  template <typename Step>
  absl::Status Try(const Step& step) {
    if (setjmp(png_jmpbuf(png_)) != 0) return error_;
    step();
    return absl::OkStatus();
  }

  static void Fail(png_structp png, png_const_charp message) {
    static_cast<PngFile*>(png_get_error_ptr(png))->error_ =
        BadData("it is a damaged PNG: ", message);
    png_longjmp(png, 1);
  }

  static void Supply(png_structp png, png_bytep out, size_t size) {
    PngFile& file = *static_cast<PngFile*>(png_get_io_ptr(png));
    file.error_ = file.Fetch(out, static_cast<int64_t>(size));
    if (!file.error_.ok()) png_longjmp(png, 1);
  }

  absl::Status Fetch(png_bytep out, int64_t size) {
    const bool head = (png_get_io_state(png_) & PNG_IO_CHUNK_HDR) != 0;
    if (head) chunk_ = offset_;
    if (header_.height == 0 && offset_ + size > limits_.header_bytes) {
      return OverLimit("its header has too many bytes", limits_.header_bytes,
                       "header_bytes");
    }
    SL_RETURN_IF_ERROR(
        bytes_->ReadExactly(std::exchange(offset_, offset_ + size), out, size));
    if (head && size == 8)
      NoteChunk({reinterpret_cast<const char*>(out) + 4, 4});
    return absl::OkStatus();
  }

  void NoteChunk(std::string_view type) {
    if (type == "eXIf" && exif_chunk_ == 0) exif_chunk_ = chunk_;
    // A wrong CRC matters only in the optional chunks that change the pixels.
    // The type that it covers may be what was damaged, so it must be a known
    // one.
    constexpr std::string_view kUnread[] = {
        "bKGD", "cHRM", "cICP", "gAMA", "hIST", "iCCP", "iTXt",
        "pHYs", "sBIT", "sPLT", "sRGB", "tEXt", "tIME", "zTXt"};
    png_set_crc_action(png_, PNG_CRC_ERROR_QUIT,
                       std::ranges::count(kUnread, type) > 0
                           ? PNG_CRC_WARN_DISCARD
                           : PNG_CRC_ERROR_QUIT);
  }

  absl::Status ReadOrientation() {
    if (exif_chunk_ == 0) return absl::OkStatus();
    SL_ASSIGN_OR_RETURN(const std::string& size, bytes_->Peek(exif_chunk_, 4));
    SL_ASSIGN_OR_RETURN(
        const std::string& block,
        bytes_->Peek(exif_chunk_ + 8,
                     std::min<int64_t>(kMostExifBytes, BigEndian(size))));
    header_.orientation = ExifOrientation(block);
    return absl::OkStatus();
  }

  absl::Status LookUp(const uint8_t* indices, int64_t count) {
    png_colorp palette = nullptr;
    png_bytep alphas = nullptr;
    int size = 0;
    int alpha_count = 0;
    png_get_PLTE(png_, info_, &palette, &size);
    png_get_tRNS(png_, info_, &alphas, &alpha_count, nullptr);
    colors_.resize(count * header_.channels);
    uint8_t* out = colors_.data();
    for (const uint8_t index : absl::MakeSpan(indices, count)) {
      if (index >= size) {
        return BadData("it is a damaged PNG: it uses colour ", +index,
                       " of a palette of ", size);
      }
      *out++ = palette[index].red;
      *out++ = palette[index].green;
      *out++ = palette[index].blue;
      if (header_.channels == 4)
        *out++ = index < alpha_count ? alphas[index] : 255;
    }
    return absl::OkStatus();
  }

  // libpng checks a chunk when it reaches its end, which a crop does not.
  absl::Status CheckCurrentChunk() {
    SL_ASSIGN_OR_RETURN(const std::string& size, bytes_->Peek(chunk_, 4));
    const int64_t end = chunk_ + 8 + static_cast<int64_t>(BigEndian(size));
    std::vector<uint8_t> block(std::min(kPngBlockBytes, end - chunk_));
    uLong crc = 0;
    for (int64_t at = chunk_ + 4; at < end; at += kPngBlockBytes) {
      const int64_t count = std::min(kPngBlockBytes, end - at);
      SL_RETURN_IF_ERROR(bytes_->ReadExactly(at, block.data(), count));
      crc = crc32_z(crc, block.data(), count);
    }
    SL_ASSIGN_OR_RETURN(const std::string& stored, bytes_->Peek(end, 4));
    if (crc == BigEndian(stored)) return absl::OkStatus();
    return BadData("it is a damaged PNG: IDAT: CRC error");
  }

  std::unique_ptr<ByteSource> bytes_;
  ReadLimits limits_;
  absl::Status error_;
  png_structp png_;
  png_infop info_;
  int64_t offset_ = 0;
  int64_t chunk_ = 0;  // Where the one that libpng is in starts.
  int64_t exif_chunk_ = 0;
  std::vector<uint8_t> colors_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ImageFile>> OpenPng(
    std::unique_ptr<ByteSource> bytes, const ReadLimits& limits) {
  auto file = std::make_unique<PngFile>(std::move(bytes), limits);
  SL_RETURN_IF_ERROR(file->ReadHeader());
  return file;
}

}  // namespace shapeline::internal
