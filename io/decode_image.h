#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "shapeline/io/read_limits.h"
#include "shapeline/pipeline/op.h"

namespace shapeline {

// What becomes of a file's transparency when 1 or 3 channels are asked for. To
// keep it, ask for 2 or 4.
enum class AlphaPolicy : uint8_t {
  kOpaque,     // A pixel that is not opaque makes a bad record as it loads.
  kDrop,       // The stored colours, even where they are invisible.
  kComposite,  // The image is laid over `background`.
};

struct DecodeImageOptions {
  // Of every record: 1 grey, 2 grey and alpha, 3 RGB, 4 RGB and alpha.
  int channels = 3;
  AlphaPolicy alpha = AlphaPolicy::kOpaque;
  // Red, green and blue, for kComposite.
  std::array<uint8_t, 3> background = {255, 255, 255};
  // For masks: one channel, whatever `channels` says, of the numbers that a
  // palette or grey PNG stores. Any other file is a bad record.
  bool indices = false;
  // kU8 keeps the high byte of 16-bit files; kU16 scales others to 65535.
  DType dtype = DType::kU8;
  // Turn the image as its EXIF orientation says.
  bool orient = true;
  ReadLimits limits = {};
  // For large photographs that a later op shrinks anyway. If positive, a JPEG
  // is decoded at 1/2, 1/4 or 1/8 of its size, rounded up: the smallest at
  // which both sides are still at least this long. Other formats keep their
  // size.
  int64_t reduce_to = 0;
};

// A path as string[], or a file as u8[bytes] -> u8[height, width, channels]. It
// reads PNG, JPEG and WebP, and detects them by content. Gamma and colour
// profiles are not applied. A truncated file, or an animated WebP, is a bad
// record.
OpPtr DecodeImage(const DecodeImageOptions& options = {});

struct ImageInfo {
  // After the EXIF orientation.
  int64_t height = 0;
  int64_t width = 0;
  // The fewest that lose nothing: a palette and CMYK count as RGB.
  int channels = 0;
  int bits = 0;  // 16, or else 8.
};

// What DecodeImage would find in one file, without decoding it.
absl::StatusOr<ImageInfo> ReadImageInfo(const std::string& path,
                                        const ReadLimits& limits = {});

}  // namespace shapeline
