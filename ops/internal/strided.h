#pragma once

#include <cstddef>
#include <cstdint>

#include "shapeline/pipeline/tensor.h"

namespace shapeline::internal {

// A tensor of numbers, seen with its axes mirrored or in another order.
class Strided {
 public:
  explicit Strided(const TensorRef& values);

  void Mirror(int axis);
  void SwapAxes(int a, int b);
  // Axis i becomes what axis order[i] was.
  void Permute(const Shape& order);

  // Writes it densely.
  void CopyTo(std::byte* out) const;

 private:
  const std::byte* first_;
  Shape extents_;
  Shape strides_;  // In bytes.
  int64_t element_;
};

}  // namespace shapeline::internal
