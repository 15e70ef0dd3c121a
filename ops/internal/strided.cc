#include "shapeline/ops/internal/strided.h"

#include <cstring>
#include <utility>

#include "shapeline/ops/internal/vectorized.h"

namespace shapeline::internal {
namespace {

// A size that the compiler knows makes each copy a move or two.
template <typename Size>
void GatherPieces(const std::byte* from, int64_t stride, int64_t count,
                  Size size, std::byte* to) {
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(to + i * size, from + i * stride, size);
  }
}

// Reverses a row of RGB pixels, five at a time. `last` is its last pixel.
void MirrorPixels(const std::byte* last, int64_t count, std::byte* to) {
  using Bytes = uint8_t __attribute__((vector_size(16)));
  Vectorized([=] {
    int64_t i = 0;
    // A sixth pixel leaves room for the one byte too many.
    for (; i + 6 <= count; i += 5) {
      Bytes five;
      std::memcpy(&five, last - 3 * i - 13, sizeof(five));
      five = __builtin_shufflevector(five, five, 13, 14, 15, 10, 11, 12, 7, 8,
                                     9, 4, 5, 6, 1, 2, 3, 0);
      std::memcpy(to + 3 * i, &five, sizeof(five));
    }
    for (; i < count; ++i) std::memcpy(to + 3 * i, last - 3 * i, 3);
  });
}

template <int64_t... Sizes>
void Gather(const std::byte* from, int64_t stride, int64_t count, int64_t size,
            std::byte* to) {
  if (size == 3 && stride == -3) return MirrorPixels(from, count, to);
  const bool common =
      ((size == Sizes &&
        (GatherPieces(from, stride, count,
                      std::integral_constant<int64_t, Sizes>(), to),
         true)) ||
       ...);
  if (!common) GatherPieces(from, stride, count, size, to);
}

}  // namespace

Strided::Strided(const TensorRef& values)
    : first_(values.data),
      extents_(values.shape),
      strides_(values.shape),
      element_(ElementBytes(values.dtype)) {
  int64_t stride = element_;
  for (int axis = extents_.rank() - 1; axis >= 0; --axis) {
    strides_[axis] = stride;
    stride *= extents_[axis];
  }
}

void Strided::Mirror(int axis) {
  if (extents_.elements() == 0) return;
  first_ += (extents_[axis] - 1) * strides_[axis];
  strides_[axis] = -strides_[axis];
}

void Strided::SwapAxes(int a, int b) {
  std::swap(extents_[a], extents_[b]);
  std::swap(strides_[a], strides_[b]);
}

void Strided::Permute(const Shape& order) {
  const Strided old = *this;
  for (int axis = 0; axis < order.rank(); ++axis) {
    extents_[axis] = old.extents_[static_cast<int>(order[axis])];
    strides_[axis] = old.strides_[static_cast<int>(order[axis])];
  }
}

void Strided::CopyTo(std::byte* out) const {
  if (extents_.elements() == 0) return;
  // The last axes that are still dense are copied as one piece.
  int last = extents_.rank() - 1;
  int64_t piece = element_;
  for (; last >= 0 && strides_[last] == piece; --last) piece *= extents_[last];
  if (last < 0) {
    std::memcpy(out, first_, piece);
    return;
  }
  const auto walk = [&](const auto& self, int axis,
                        const std::byte* from) -> void {
    if (axis == last) {
      Gather<1, 2, 3, 4, 8, 12>(from, strides_[last], extents_[last], piece,
                                out);
      out += extents_[last] * piece;
      return;
    }
    for (int64_t i = 0; i < extents_[axis]; ++i) {
      self(self, axis + 1, from + i * strides_[axis]);
    }
  };
  walk(walk, 0, first_);
}

}  // namespace shapeline::internal
