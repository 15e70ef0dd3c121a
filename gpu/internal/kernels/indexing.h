// What all kernels are made of. A kernel is a functor over an index, which also
// compiles for the host. Each index owns the numbers that it writes, so there
// are no atomics, and results repeat bit for bit.
#pragma once

#include <cstdint>
#include <type_traits>

#include "shapeline/train/internal/backend/device_ptr.h"

#ifdef __CUDACC__
#define SL_KERNEL __host__ __device__
#else
#define SL_KERNEL
#endif

namespace shapeline::nn::internal::cuda {

// A kernel's pointer. None can be made from a host pointer by accident.
template <typename T>
class KernelPtr {
 public:
  KernelPtr() = default;
  template <typename U>
    requires std::is_convertible_v<U*, T*>
  // NOLINTNEXTLINE(google-explicit-constructor)
  KernelPtr(DevicePtr<U> pointer) : address_(pointer.address()) {}

  SL_KERNEL T& operator[](int64_t index) const { return address_[index]; }
  SL_KERNEL explicit operator bool() const { return address_ != nullptr; }

 private:
  T* address_ = nullptr;
};

using In = KernelPtr<const float>;
using Out = KernelPtr<float>;
using Ints = KernelPtr<const int32_t>;

struct Coordinates {
  int64_t row;
  int64_t step;
  int64_t column;
  int64_t channel;
};

// The padded extents of a value.
struct Grid {
  int64_t rows = 0;
  int64_t steps = 1;
  int64_t columns = 1;
  int64_t width = 1;

  SL_KERNEL Coordinates Position(int64_t position) const {
    const int64_t line = position / columns;
    return {line / steps, line % steps, position % columns, 0};
  }
  SL_KERNEL Coordinates Number(int64_t index) const {
    Coordinates at = Position(index / width);
    at.channel = index % width;
    return at;
  }
  SL_KERNEL int64_t operator()(const Coordinates& at) const {
    return ((at.row * steps + at.step) * columns + at.column) * width +
           at.channel;
  }
};

// A grid, and which of its positions are real.
struct Positions : Grid {
  // Each row's true steps and true columns. Null if nothing is padded.
  Ints lengths = {};

  SL_KERNEL int64_t Length(int64_t row) const {
    return lengths ? lengths[2 * row] : steps;
  }
  SL_KERNEL bool IsReal(const Coordinates& at) const {
    return !lengths || (at.step < lengths[2 * at.row] &&
                        at.column < lengths[2 * at.row + 1]);
  }
};

}  // namespace shapeline::nn::internal::cuda
