// Opt-in: no other Shapeline header includes Eigen.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <type_traits>

#include "shapeline/pipeline/view.h"

namespace shapeline {
namespace detail {

template <typename T>
using EigenScalar = std::conditional_t<
    std::is_same_v<T, Float16>, Eigen::half,
    std::conditional_t<std::is_same_v<T, BFloat16>, Eigen::bfloat16, T>>;

template <typename T, int64_t Rows, int64_t Columns>
auto EigenMap(T* data, int64_t rows, int64_t columns) {
  using Scalar = EigenScalar<std::remove_const_t<T>>;
  using Matrix = Eigen::Matrix<Scalar, Rows == kAny ? Eigen::Dynamic : Rows,
                               Columns == kAny ? Eigen::Dynamic : Columns,
                               Columns == 1 && Rows != 1 ? Eigen::ColMajor
                                                         : Eigen::RowMajor>;
  using Mapped = std::conditional_t<std::is_const_v<T>, const Matrix, Matrix>;
  using Item = std::conditional_t<std::is_const_v<T>, const Scalar, Scalar>;
  return Eigen::Map<Mapped>(reinterpret_cast<Item*>(data), rows, columns);
}

}  // namespace detail

// The view's elements as an Eigen column vector, with no copy. Float16 and
// BFloat16 appear as Eigen::half and Eigen::bfloat16.
template <typename T, int64_t Rows>
auto AsEigen(View<T, Rows> view) {
  return detail::EigenMap<T, Rows, 1>(view.data(), view.extent(0), 1);
}

// The view's elements as a row-major Eigen matrix, with no copy.
template <typename T, int64_t Rows, int64_t Columns>
auto AsEigen(View<T, Rows, Columns> view) {
  return detail::EigenMap<T, Rows, Columns>(view.data(), view.extent(0),
                                            view.extent(1));
}

}  // namespace shapeline
