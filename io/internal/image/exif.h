#pragma once

#include <string_view>

namespace shapeline::internal {

// From 1 to 8, of a block that starts with "Exif\0\0"; 1 if it has no valid
// one.
int ExifOrientation(std::string_view block);

}  // namespace shapeline::internal
