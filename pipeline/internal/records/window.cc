#include "shapeline/pipeline/internal/records/window.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <string>

namespace shapeline::internal {
namespace {

// Copies a box, which is dense on both sides beyond its first `axes` axes.
struct BoxCopy {
  void Run(int axis, const std::byte* from, std::byte* to) const {
    if (axis == axes) {
      if (dtype != DType::kString) return void(std::memcpy(to, from, piece));
      std::copy_n(reinterpret_cast<const std::string*>(from),
                  piece / sizeof(std::string),
                  reinterpret_cast<std::string*>(to));
      return;
    }
    // The rows of a crop lie too far apart for the processor to foresee.
    constexpr int64_t kAhead = 8;
    const int64_t stride = from_strides[axis];
    const int64_t ahead = axis + 1 == axes && stride >= 256 ? kAhead : 0;
    for (int64_t i = -ahead; i < extents[axis]; ++i) {
      if (ahead > 0 && i + ahead < extents[axis]) {
        Prefetch(from + (i + ahead) * stride, piece);
      }
      if (i >= 0) Run(axis + 1, from + i * stride, to + i * to_strides[axis]);
    }
  }

  DType dtype;
  const Shape& extents;
  int axes = 0;
  int64_t piece = 0;
  std::array<int64_t, kMaxRank> from_strides = {};
  std::array<int64_t, kMaxRank> to_strides = {};
};

}  // namespace

void CopyWindow(const TensorRef& from, const Window& window,
                const MutableTensorRef& to) {
  BoxCopy copy = {from.dtype, window.extents};
  int64_t from_stride = ElementBytes(from.dtype);
  int64_t to_stride = copy.piece = from_stride;
  int64_t offset = 0;
  bool dense = true;
  for (int axis = from.shape.rank() - 1; axis >= 0; --axis) {
    const int64_t extent = window.extents[axis];
    if (extent == 0) return;
    if (dense) {
      copy.axes = axis;
      copy.piece *= extent;
      dense = extent == from.shape[axis] && extent == to.shape[axis];
    }
    offset += window.origin[axis] * from_stride;
    copy.from_strides[axis] = from_stride;
    copy.to_strides[axis] = to_stride;
    from_stride *= from.shape[axis];
    to_stride *= to.shape[axis];
  }
  copy.Run(0, from.data + offset, to.data);
}

void Copy(const TensorRef& from, const MutableTensorRef& to) {
  if (from.dtype == DType::kString) {
    std::copy_n(reinterpret_cast<const std::string*>(from.data),
                from.shape.elements(), reinterpret_cast<std::string*>(to.data));
  } else {
    std::copy_n(from.data, from.bytes(), to.data);
  }
}

void Clear(const MutableTensorRef& tensor) {
  if (tensor.dtype == DType::kString) {
    std::fill_n(reinterpret_cast<std::string*>(tensor.data),
                tensor.shape.elements(), "");
  } else {
    std::fill_n(tensor.data, tensor.bytes(), std::byte{0});
  }
}

void Set(const MutableTensorRef& tensor, double value) {
  if (value == 0) return Clear(tensor);
  VisitAnyDType(tensor.dtype, [&]<typename T>(std::type_identity<T>) {
    if constexpr (!std::is_same_v<T, std::string>) {
      using Wide = std::conditional_t<std::is_integral_v<T>, T, float>;
      std::fill_n(reinterpret_cast<T*>(tensor.data), tensor.shape.elements(),
                  T(static_cast<Wide>(value)));
    }
  });
}

void SetOutside(const MutableTensorRef& tensor, const Window& window,
                double value) {
  if (window.extents == tensor.shape) return;
  const int64_t begin = window.origin[0];
  const int64_t end = begin + window.extents[0];
  Set(Rows(tensor, 0, begin), value);
  Set(Rows(tensor, end, tensor.shape[0]), value);
  if (IsDenseCorner(window.extents, tensor.shape)) return;
  const Window inner = {window.origin.WithoutFirst(),
                        window.extents.WithoutFirst()};
  for (int64_t i = begin; i < end; ++i) SetOutside(tensor.row(i), inner, value);
}

}  // namespace shapeline::internal
