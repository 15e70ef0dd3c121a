#pragma once

#include <cstdint>
#include <vector>

#include "shapeline/ops/resize.h"
#include "shapeline/pipeline/op.h"

namespace shapeline {

struct RandomResizedCropOptions {
  // Of the result.
  int64_t height = 0;
  int64_t width = 0;
  // The box's share of the image is uniform between these.
  double min_area = 0.08;
  double max_area = 1;
  // The logarithm of its width over its height is uniform between theirs.
  double min_aspect = 0.75;
  double max_aspect = 4.0 / 3;
  // One for each field, or empty for all bilinear. A mask needs kNearest.
  std::vector<Interpolation> methods = {};
  // As in CropOptions.
  std::vector<int64_t> scales = {};
};

// Draws one box for all its images, as torchvision's RandomResizedCrop does,
// and resizes it with antialiasing. If ten draws do not fit, the box is the
// largest in the centre whose aspect is allowed.
//
//   data.Map({"image", "mask"},
//            RandomResizedCrop({.height = 224, .width = 224,
//                               .methods = {Interpolation::kBilinear,
//                                           Interpolation::kNearest}}));
OpPtr RandomResizedCrop(const RandomResizedCropOptions& options);

}  // namespace shapeline
