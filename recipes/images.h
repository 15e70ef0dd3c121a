// What the recipes that give images share. Their values run from 0 to 1.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "shapeline/pipeline/dataset.h"

namespace shapeline::recipes {

// From a path to u8[height, width, 3], on white where it is transparent.
Dataset DecodeRgb(const Dataset& files, const std::string& field);

// From u8 to f32.
OpPtr ToUnitRange();

struct PsnrOptions {
  // Compare the luma of ITU-R BT.601, as super-resolution papers do.
  bool luma = false;
  // The pixels to leave out at each edge.
  int64_t border = 0;
};

// Of two f32[height, width, 3], rounded to 8 bits, in decibels. Equal images
// count as differing by one level in one value, so that means stay finite.
double Psnr(const TensorRef& image, const TensorRef& reference,
            const PsnrOptions& options = {});

// From f32[height, width, 3].
absl::Status WriteImage(const std::string& path, const TensorRef& image);

}  // namespace shapeline::recipes
