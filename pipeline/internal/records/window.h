// Copying parts of tensors.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "shapeline/pipeline/tensor.h"

namespace shapeline::internal {

// A box within a tensor.
struct Window {
  Shape origin;
  Shape extents;

  // The box at the tensor's first element.
  static Window Corner(const Shape& extents) {
    Window window = {extents, extents};
    for (int axis = 0; axis < extents.rank(); ++axis) window.origin[axis] = 0;
    return window;
  }
};

// Copies a window of `from` into the corner of `to`, which has the same type
// and rank, and room for it. The rest of `to` is left alone.
void CopyWindow(const TensorRef& from, const Window& window,
                const MutableTensorRef& to);

// Asks for the first bytes to be brought into the cache; the processor foresees
// those that follow.
inline void Prefetch(const std::byte* start, int64_t bytes) {
  constexpr int64_t kLine = 64;
  bytes = std::min(bytes, 16 * kLine);
  for (int64_t at = 0; at < bytes; at += kLine) __builtin_prefetch(start + at);
  __builtin_prefetch(start + bytes - 1);
}

// Copies all of `from` to the first elements of `to`.
void Copy(const TensorRef& from, const MutableTensorRef& to);

// Sets every element to zero or the empty string.
void Clear(const MutableTensorRef& tensor);

// Sets every element to `value`, which must fit the type, or for strings be 0.
void Set(const MutableTensorRef& tensor, double value);

// The same for the elements outside a window.
void SetOutside(const MutableTensorRef& tensor, const Window& window,
                double value);

// Whether a corner of these extents lies in one piece in a tensor of `shape`.
inline bool IsDenseCorner(const Shape& extents, const Shape& shape) {
  return shape.rank() == 0 ||
         std::equal(shape.begin() + 1, shape.end(), extents.begin() + 1);
}

// The part from `begin` to `end` along the first axis.
template <typename Byte>
BasicTensorRef<Byte> Rows(BasicTensorRef<Byte> tensor, int64_t begin,
                          int64_t end) {
  tensor.data = tensor.row(begin).data;
  tensor.shape[0] = end - begin;
  return tensor;
}

}  // namespace shapeline::internal
