#pragma once

#include <cstdint>
#include <string_view>

namespace shapeline::internal {

// As in a JPEG's marker.
inline constexpr int64_t kMostExifBytes = 1 << 16;

// From 1 to 8; 1 if the block has no valid one. It may start with "Exif\0\0",
// as it does in a JPEG.
int ExifOrientation(std::string_view block);

}  // namespace shapeline::internal
