#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <ostream>
#include <stdexcept>

namespace shapeline {

// Stands for an extent that is not known at compile time.
inline constexpr int64_t kAny = -1;

// The most axes that a tensor can have, a batch's row axis included.
inline constexpr int kMaxRank = 7;

// The extents of one tensor. It never allocates; growing it past kMaxRank is a
// programming error, and throws std::length_error.
class Shape {
 public:
  // A scalar.
  Shape() = default;
  Shape(std::initializer_list<int64_t> extents) {
    for (int64_t extent : extents) push_back(extent);
  }

  int rank() const { return rank_; }
  int64_t operator[](int axis) const { return extents_[axis]; }
  int64_t& operator[](int axis) { return extents_[axis]; }
  const int64_t* begin() const { return extents_.data(); }
  const int64_t* end() const { return extents_.data() + rank_; }

  void push_back(int64_t extent) {
    if (rank_ == kMaxRank) throw std::length_error("a shape has too many axes");
    extents_[rank_++] = extent;
  }

  // The product of the extents.
  int64_t elements() const {
    int64_t product = 1;
    for (int64_t extent : *this) product *= extent;
    return product;
  }

  // Requires rank() > 0.
  Shape WithoutFirst() const {
    Shape rest;
    for (int axis = 1; axis < kMaxRank; ++axis) rest[axis - 1] = extents_[axis];
    rest.rank_ = std::max(rank_ - 1, 0);
    return rest;
  }

  Shape WithFirst(int64_t extent) const {
    Shape longer = {extent};
    for (int64_t next : *this) longer.push_back(next);
    return longer;
  }

  friend bool operator==(const Shape& a, const Shape& b) {
    // With a predicate it is a short loop, and no call of memcmp.
    return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                      [](int64_t x, int64_t y) { return x == y; });
  }

  // Prints "[3, 80]", and kAny as "any".
  friend std::ostream& operator<<(std::ostream& out, const Shape& shape) {
    out << '[';
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (axis > 0) out << ", ";
      shape[axis] == kAny ? out << "any" : out << shape[axis];
    }
    return out << ']';
  }

 private:
  std::array<int64_t, kMaxRank> extents_ = {};
  int rank_ = 0;
};

}  // namespace shapeline
