#include <zlib.h>

#include <algorithm>
#include <array>

#include "shapeline/base/fast_paths.h"
#include "shapeline/io/decode_image.h"
#include "shapeline/io/internal/image/image_file.h"
#include "shapeline/testing/files.h"
#include "tests/fuzz/target.h"
#include "tests/io/sample_files.h"

namespace shapeline::fuzz {
namespace {

using internal::ImageFile;
using testing::NoiseBytes;

// Otherwise hardly any changed PNG would get past its checksums.
std::string WithSoundCrcs(std::string png) {
  for (size_t at = 8; png.starts_with("\x89PNG") && at + 12 <= png.size();) {
    const size_t size = internal::BigEndian(png.substr(at, 4));
    if (size > png.size() - at - 12) break;
    const uLong crc =
        crc32_z(0, reinterpret_cast<Bytef*>(&png[at + 4]), size + 4);
    png.replace(at + 8 + size, 4, testing::BigEndianBytes(crc, 4));
    at += size + 12;
  }
  return png;
}

void CompareCropWithWhole(const std::string& path) {
  const auto whole = ImageFile::Open(path, kSmall);
  if (!whole.ok()) return;
  const internal::ImageHeader header = (*whole)->header();
  const internal::Region part = {header.height / 2, header.width / 2,
                                 (header.height + 2) / 3,
                                 (header.width + 2) / 3};
  const int64_t pixel = header.channels * header.bits / 8;
  const int64_t row_bytes = part.width * pixel;
  std::string expected(part.height * row_bytes, '\0');
  const absl::Status read =
      (*whole)->Read({0, 0, header.height, header.width}, false,
                     [&](int64_t row, const uint8_t* pixels) {
                       if (row >= part.top && row < part.top + part.height) {
                         std::copy_n(pixels + part.left * pixel, row_bytes,
                                     &expected[(row - part.top) * row_bytes]);
                       }
                       return absl::OkStatus();
                     });
  std::string found(expected.size(), '\0');
  const absl::Status cropped =
      (*ImageFile::Open(path, kSmall))
          ->Read(part, false, [&](int64_t row, const uint8_t* pixels) {
            std::copy_n(pixels, row_bytes, &found[row * row_bytes]);
            return absl::OkStatus();
          });
  Require(!read.ok() || (cropped.ok() && found == expected),
          "a crop is a part of the whole image");
}

absl::StatusOr<std::string> PixelBytes(const std::string& path) {
  const auto file = ImageFile::Open(path, kSmall);
  if (!file.ok()) return file.status();
  const internal::ImageHeader header = (*file)->header();
  const int64_t row_bytes = header.width * header.channels * header.bits / 8;
  std::string bytes(header.height * row_bytes, '\0');
  absl::Status read =
      (*file)->Read({0, 0, header.height, header.width}, false,
                    [&](int64_t row, const uint8_t* pixels) {
                      std::copy_n(pixels, row_bytes, &bytes[row * row_bytes]);
                      return absl::OkStatus();
                    });
  if (!read.ok()) return read;
  return bytes;
}

void CompareWithLibpng(const std::string& path) {
  const absl::StatusOr<std::string> fast = PixelBytes(path);
  const internal::WithoutFastPaths plainly;
  const absl::StatusOr<std::string> plain = PixelBytes(path);
  Require(!plain.ok() || fast == plain, "libpng gives the same pixels");
}

// The input is the rows before they are deflated, so that it reaches the
// filters.
void FuzzPngFilters(std::string_view input) {
  if (input.size() < 2) return;
  constexpr std::array<std::pair<int, int>, 4> kColors = {
      {{0, 1}, {4, 2}, {2, 3}, {6, 4}}};
  const auto choice = static_cast<uint8_t>(input[0]);
  const auto [color_type, channels] = kColors[choice % 4];
  testing::PngParts parts = {.width = choice / 8U + 1,
                             .bits = choice / 4 % 2 == 0 ? 8 : 16,
                             .color_type = color_type,
                             .rows = {input.begin() + 1, input.end()}};
  const size_t stored = parts.width * channels * parts.bits / 8 + 1;
  parts.height = (parts.rows.size() + stored - 1) / stored;
  parts.rows.resize(parts.height * stored);
  for (size_t y = 0; y < parts.height; ++y) parts.rows[y * stored] %= 5;
  const std::string& path = FileOf(testing::PngBytes(parts));
  CompareWithLibpng(path);
  CompareCropWithWhole(path);
}

Seeds PngFilterSeeds() { return {testing::BytesOf(NoiseBytes(600))}; }

void FuzzImage(std::string_view input) {
  const size_t choice = input.size();
  const std::string& path =
      FileOf(choice % 11 == 0 ? std::string(input)
                              : WithSoundCrcs(std::string(input)));
  if (!ReadImageInfo(path, kSmall).ok()) return;
  CompareCropWithWhole(path);
  if (input.starts_with("\x89PNG")) CompareWithLibpng(path);
  LoadMedia(path,
            DecodeImage({.channels = static_cast<int>(choice % 4 + 1),
                         .alpha = static_cast<AlphaPolicy>(choice % 3),
                         .indices = choice % 5 == 0,
                         .dtype = choice % 7 < 3 ? DType::kU16 : DType::kU8,
                         .limits = kSmall}),
            choice % 13 < 6);
}

Seeds PngSeeds() {
  Seeds seeds;
  for (const int color_type : {0, 2, 3, 4, 6}) {
    for (const bool interlaced : {false, true}) {
      const std::string exif = testing::PngChunk("eXIf", testing::ExifBytes(6));
      const std::string palette =
          testing::PngChunk("PLTE", "abcdef") + testing::PngChunk("tRNS", "g");
      // Just enough for a file that is not interlaced.
      const int channels = std::array{1, 0, 3, 1, 2, 0, 4}[color_type];
      std::vector<uint8_t> rows(interlaced ? 400 : 5 * (6 * channels + 1));
      for (size_t i = 1; i < rows.size(); i += 7) rows[i] = 1;
      seeds.push_back(
          testing::PngBytes({5, 6, 8, color_type, rows,
                             color_type == 3 ? palette : exif, interlaced}));
    }
  }
  return seeds;
}

Seeds JpegSeeds() {
  using enum testing::JpegColors;
  Seeds seeds;
  for (const testing::JpegColors colors : {kGrey, kYcc, kCmyk, kYcck}) {
    for (const int step : {1, 2}) {
      seeds.push_back(testing::JpegBytes({18,
                                          20,
                                          NoiseBytes(18L * 20 * 4),
                                          colors,
                                          {step, step},
                                          step == 2,
                                          true,
                                          static_cast<int>(seeds.size())}));
    }
  }
  return seeds;
}

Seeds WebpSeeds() {
  Seeds seeds;
  for (const int channels : {3, 4}) {
    for (const bool lossless : {false, true}) {
      testing::WebpParts parts = {18, 20, channels, NoiseBytes(18L * 20 * 4),
                                  lossless};
      seeds.push_back(testing::WebpBytes(parts));
      parts.chunks = testing::RiffChunk("EXIF", testing::ExifBytes(6));
      seeds.push_back(testing::WebpBytes(parts));
    }
  }
  return seeds;
}

void FuzzWebp(std::string_view input) {
  // Otherwise hardly any file whose size has changed would be whole.
  std::string webp(input);
  if (webp.size() >= 8 && webp.size() % 8 != 0)
    webp.replace(4, 4, testing::LittleEndianBytes(webp.size() - 8, 4));
  FuzzImage(webp);
}

}  // namespace

std::vector<Target> ImageTargets() {
  return {{"png", FuzzImage, PngSeeds},
          {"png_filters", FuzzPngFilters, PngFilterSeeds},
          {"jpeg", FuzzImage, JpegSeeds},
          {"webp", FuzzWebp, WebpSeeds}};
}

}  // namespace shapeline::fuzz
