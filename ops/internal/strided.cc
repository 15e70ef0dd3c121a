#include "shapeline/ops/internal/strided.h"

#include <bit>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "shapeline/ops/internal/simd/shuffle.h"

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

template <int64_t... Sizes>
void Gather(const std::byte* from, int64_t stride, int64_t count, int64_t size,
            std::byte* to) {
  if (stride == -size) {
    return ReverseElements(from + (count - 1) * stride, count, size, to);
  }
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
  // Axes that are still dense together are joined, and those of extent 1 left
  // out. A last one that is dense is copied as one piece.
  Shape extents;
  Shape strides;
  for (int axis = 0; axis < extents_.rank(); ++axis) {
    if (extents_[axis] == 1) continue;
    const int before = extents.rank() - 1;
    if (before >= 0 && strides[before] == extents_[axis] * strides_[axis]) {
      extents[before] *= extents_[axis];
      strides[before] = strides_[axis];
    } else {
      extents.push_back(extents_[axis]);
      strides.push_back(strides_[axis]);
    }
  }
  int last = extents.rank() - 1;
  int64_t piece = element_;
  if (last >= 0 && strides[last] == piece) piece *= extents[last--];
  if (last < 0) {
    std::memcpy(out, first_, piece);
    return;
  }

  // If another axis is the dense one of the input, it and the last are
  // transposed as a matrix.
  const bool transposable = piece <= 8 &&
                            std::has_single_bit<uint64_t>(piece) &&
                            std::bit_cast<uintptr_t>(first_) % piece == 0 &&
                            std::bit_cast<uintptr_t>(out) % piece == 0;
  int across = -1;
  Shape pitches = extents;  // Of `out`.
  pitches[last] = piece;
  for (int axis = last - 1; axis >= 0; --axis) {
    pitches[axis] = pitches[axis + 1] * extents[axis + 1];
    if (transposable && std::abs(strides[axis]) == piece) across = axis;
  }
  const auto walk = [&](const auto& self, int axis, const std::byte* from,
                        std::byte* to) -> void {
    if (axis == across) return self(self, axis + 1, from, to);
    if (axis < last) {
      for (int64_t i = 0; i < extents[axis]; ++i) {
        self(self, axis + 1, from + i * strides[axis], to + i * pitches[axis]);
      }
    } else if (across < 0) {
      Gather<1, 2, 3, 4, 8, 12>(from, strides[last], extents[last], piece, to);
    } else {
      const bool mirrored = strides[across] < 0;
      const int64_t skip = mirrored ? extents[across] - 1 : 0;
      TransposeMatrix({from - skip * piece, strides[last],
                       to + skip * pitches[across],
                       mirrored ? -pitches[across] : pitches[across],
                       extents[last], extents[across], piece});
    }
  };
  walk(walk, 0, first_, out);
}

}  // namespace shapeline::internal
