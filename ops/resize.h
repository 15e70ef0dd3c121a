#pragma once

#include <cstdint>

#include "shapeline/pipeline/op.h"

namespace shapeline {

enum class Interpolation : uint8_t {
  kNearest,  // For masks: it makes no new values.
  kBilinear,
  kBicubic,  // Keys' cubic with a = -0.5, as MATLAB's imresize.
};

// Give a size or a factor.
struct ResizeOptions {
  // If only one is given, the other keeps the proportions, rounded.
  int64_t height = 0;
  int64_t width = 0;
  // The factor is enlarge / shrink. Sizes are rounded up.
  int64_t enlarge = 1;
  int64_t shrink = 1;

  Interpolation method = Interpolation::kBicubic;
  // When shrinking, widen the filter by the factor, so that stripes blur and do
  // not alias.
  bool antialias = true;
  // Beyond an edge, mirror the image. By default its last pixel repeats.
  bool mirror_edges = false;
};

// [height, width] or [height, width, channels] -> the same at another size.
// Pixels are centred on half-integers, the height is resized first, and
// integers are rounded half up and clamped after each axis. The smooth methods
// take u8, u16 and f32, and refuse a mask: one channel with a range.
OpPtr Resize(const ResizeOptions& options);

}  // namespace shapeline
