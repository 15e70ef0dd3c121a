#pragma once

#include <cstdint>
#include <vector>

#include "shapeline/ops/internal/simd/blend.h"
#include "shapeline/ops/resize.h"

namespace shapeline::internal {

// An image without any cannot be resized.
absl::Status RequirePixels(const Shape& image);

// Resizes an image's height, and then its width. It keeps its weights for as
// long as the sizes stay the same.
class Resizer {
 public:
  Resizer(const ResizeOptions& options, Precision precision);

  void Run(const TensorRef& in, const MutableTensorRef& out);

 private:
  // What each index along an axis of the result is made of.
  struct Sampling {
    int64_t from = -1;
    int64_t to = -1;
    std::vector<int64_t> nearest;  // For Interpolation::kNearest.
    BlendWeights weights;          // For the others.
  };

  void Prepare(int64_t from, int64_t to, Sampling& axis) const;
  void Pick(const TensorRef& in, const MutableTensorRef& out) const;
  template <typename T>
  void Blend(const TensorRef& in, const MutableTensorRef& out);

  ResizeOptions options_;
  Sampling height_;
  Sampling width_;
  Tensor band_;
  Tensor transposed_;
};

}  // namespace shapeline::internal
