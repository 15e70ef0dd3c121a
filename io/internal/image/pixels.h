#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "shapeline/io/decode_image.h"
#include "shapeline/io/internal/image/image_file.h"

namespace shapeline::internal {

// Turns `count` pixels from ImageFile::Read into what the options ask for, and
// writes them `step` bytes apart. With `indices`, `channels` must be 1.
absl::Status ConvertPixels(const ImageHeader& from,
                           const DecodeImageOptions& to, const uint8_t* pixels,
                           int64_t count, std::byte* out, int64_t step);

}  // namespace shapeline::internal
