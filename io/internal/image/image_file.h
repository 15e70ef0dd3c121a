#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "shapeline/io/read_limits.h"
#include "shapeline/storage/internal/byte_source.h"

namespace shapeline::internal {

// Of the image as it is stored, before any turning.
struct ImageHeader {
  int64_t height = 0;
  int64_t width = 0;
  int channels = 0;  // As in DecodeImageOptions.
  int bits = 8;      // Or 16.
  bool has_indices = false;
  int orientation = 1;  // As EXIF numbers it, from 1 to 8.
};

struct Region {
  int64_t top = 0;
  int64_t left = 0;
  int64_t height = 0;
  int64_t width = 0;
};

// An image whose header has been read and found plausible.
class ImageFile {
 public:
  // Gets a row's pixels, and its place; both count from the region's corner.
  // Samples of 16 bits are big-endian.
  using TakeRow =
      absl::FunctionRef<absl::Status(int64_t row, const uint8_t* pixels)>;

  static absl::StatusOr<std::unique_ptr<ImageFile>> Open(
      const std::string& path, const ReadLimits& limits);
  static absl::StatusOr<std::unique_ptr<ImageFile>> Open(
      std::unique_ptr<ByteSource> bytes, const ReadLimits& limits);

  ImageFile() = default;
  ImageFile(const ImageFile&) = delete;
  ImageFile& operator=(const ImageFile&) = delete;
  virtual ~ImageFile() = default;

  const ImageHeader& header() const { return header_; }

  // Divides the header's size by 2, 4 or 8 and rounds it up, if the format can
  // decode so. Call it once at most, before Read.
  virtual void Reduce(int /*divisor*/) {}

  // Finds a truncated file without decoding it.
  virtual absl::Status CheckEnd() = 0;

  // Decodes little more than the region, which is not empty. With `indices`, a
  // pixel is one stored number. It may be called once, and may give a row
  // again.
  virtual absl::Status Read(const Region& region, bool indices,
                            TakeRow take) = 0;

 protected:
  // `least_bytes` is the smallest file that could hold such an image.
  absl::Status CheckSize(const ReadLimits& limits, int64_t least_bytes,
                         int64_t file_bytes) const;

  ImageHeader header_;
};

absl::StatusOr<std::unique_ptr<ImageFile>> OpenPng(
    std::unique_ptr<ByteSource> bytes, const ReadLimits& limits);
absl::StatusOr<std::unique_ptr<ImageFile>> OpenJpeg(
    std::unique_ptr<ByteSource> bytes, const ReadLimits& limits);
absl::StatusOr<std::unique_ptr<ImageFile>> OpenWebp(
    std::unique_ptr<ByteSource> bytes, const ReadLimits& limits);

}  // namespace shapeline::internal
