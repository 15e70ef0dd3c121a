#include "shapeline/pipeline/internal/window.h"

#include <algorithm>
#include <string>

namespace shapeline::internal {

void CopyWindow(const TensorRef& from, const Window& window,
                const MutableTensorRef& to) {
  if (from.shape.rank() == 0) {
    Copy(from, to);
    return;
  }
  const int64_t first = window.origin[0];
  if (IsDenseCorner(window.extents, from.shape) &&
      IsDenseCorner(window.extents, to.shape)) {
    Copy(Rows(from, first, first + window.extents[0]), to);
    return;
  }
  const Window inner = {window.origin.WithoutFirst(),
                        window.extents.WithoutFirst()};
  for (int64_t row = 0; row < window.extents[0]; ++row) {
    CopyWindow(from.row(first + row), inner, to.row(row));
  }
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

}  // namespace shapeline::internal
