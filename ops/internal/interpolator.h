#pragma once

#include <cstdint>
#include <vector>

#include "shapeline/ops/resize.h"

namespace shapeline::internal {

// An image without any cannot be resized.
absl::Status RequirePixels(const Shape& image);

// Of the sums. Only kDouble rounds every pixel as MATLAB does.
enum class Precision : uint8_t { kSingle, kDouble };

// Resizes one axis of an image. It keeps its weights for as long as the sizes
// stay the same.
class Interpolator {
 public:
  Interpolator(const ResizeOptions& options, int axis, Precision precision)
      : options_(options), axis_(axis), precision_(precision) {}

  // The two differ only along the axis.
  void Run(const TensorRef& in, const MutableTensorRef& out);

 private:
  void MakeTaps(int64_t from, int64_t to);
  void Pick(const TensorRef& in, const MutableTensorRef& out) const;
  template <typename T>
  void Blend(const TensorRef& in, const MutableTensorRef& out) const;

  ResizeOptions options_;
  int axis_;
  Precision precision_;
  int64_t from_ = -1;
  int64_t to_ = -1;
  int64_t taps_ = 0;
  std::vector<int64_t> sources_;  // [to_, taps_]
  std::vector<double> weights_;   // [to_, taps_]
};

// Resizes an image's height, and then its width.
class Resizer {
 public:
  Resizer(const ResizeOptions& options, Precision precision)
      : height_(options, 0, precision), width_(options, 1, precision) {}

  void Run(const TensorRef& in, const MutableTensorRef& out);

 private:
  Interpolator height_;
  Interpolator width_;
  Tensor between_;
};

}  // namespace shapeline::internal
