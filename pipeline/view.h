#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "shapeline/pipeline/dtype.h"
#include "shapeline/pipeline/shape.h"

namespace shapeline {

// A borrowed, dense, row-major array whose element type, rank and fixed
// extents are part of its C++ type:
//
//   float Energy(View<const float, kAny, 80> mel) {
//     float sum = 0;
//     for (int64_t frame = 0; frame < mel.extent(0); ++frame) {
//       sum += mel(frame, 0);
//     }
//     return sum;
//   }
//
// A view converts to one that promises less (const, or kAny for a number), and
// to no other. Like a span, it neither owns its elements nor checks indices.
template <typename T, int64_t... Extents>
class View {
  static_assert(Element<std::remove_const_t<T>>,
                "A view holds 8 to 64-bit integers, float, Float16, BFloat16, "
                "bool or std::string.");
  static_assert(((Extents == kAny || Extents >= 0) && ...),
                "Each extent of a view is a number or kAny.");
  static_assert(sizeof...(Extents) <= kMaxRank, "A view has too many axes.");

 public:
  using value_type = std::remove_const_t<T>;
  using iterator = T*;
  using const_iterator = T*;
  static constexpr int kRank = sizeof...(Extents);

  // `shape` must have this view's rank and fixed extents.
  View(T* data, const Shape& shape) : data_(data) {
    for (int axis = 0; axis < kRank; ++axis) extents_[axis] = shape[axis];
  }

  template <typename U, int64_t... Others>
    requires((std::is_same_v<T, U> || std::is_same_v<T, const U>) &&
             sizeof...(Others) == kRank &&
             ((Extents == kAny || Extents == Others) && ...))
  View(View<U, Others...> other)  // NOLINT(google-explicit-constructor)
      : View(other.data(), other.shape()) {}

  T* data() const { return data_; }
  T* begin() const { return data_; }
  T* end() const { return data_ + size(); }

  int64_t extent(int axis) const {
    return kStatic[axis] == kAny ? extents_[axis] : kStatic[axis];
  }

  // The number of elements.
  int64_t size() const { return Stride(0); }

  Shape shape() const {
    Shape shape;
    for (int64_t extent : extents_) shape.push_back(extent);
    return shape;
  }

  // One element. It takes one index for each axis.
  template <std::integral... Indices>
    requires(sizeof...(Indices) == kRank)
  T& operator()(Indices... indices) const {
    int64_t offset = 0;
    [[maybe_unused]] int axis = 0;
    ((offset = offset * extent(axis++) + static_cast<int64_t>(indices)), ...);
    return data_[offset];
  }

  // The view, one axis shorter, at `index` along the first axis.
  auto row(int64_t index) const
    requires(kRank > 0)
  {
    return Row<Extents...>(index);
  }

 private:
  static constexpr std::array<int64_t, kRank> kStatic = {Extents...};

  int64_t Stride(int first_axis) const {
    int64_t product = 1;
    for (int axis = first_axis; axis < kRank; ++axis) product *= extent(axis);
    return product;
  }

  template <int64_t First, int64_t... Rest>
  View<T, Rest...> Row(int64_t index) const {
    return {data_ + index * Stride(1), shape().WithoutFirst()};
  }

  T* data_;
  std::array<int64_t, kRank> extents_ = {};
};

}  // namespace shapeline
