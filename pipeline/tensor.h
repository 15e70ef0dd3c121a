#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "shapeline/pipeline/dtype.h"
#include "shapeline/pipeline/shape.h"
#include "shapeline/pipeline/view.h"

namespace shapeline {
namespace detail {

// Throws std::invalid_argument unless the tensor has the wanted type.
void RequireType(DType dtype, const Shape& shape, DType wanted_dtype,
                 const Shape& wanted_shape);

}  // namespace detail

// A borrowed, dense, row-major array whose type is known at run time. Use it
// through the two aliases below.
template <typename Byte>
struct BasicTensorRef {
  DType dtype = DType::kF32;
  Byte* data = nullptr;
  Shape shape = {};

  // The typed view. Asking for another type, rank or fixed extent than the
  // tensor's is a programming error, and throws std::invalid_argument.
  template <Element T, int64_t... Extents>
  auto As() const {
    detail::RequireType(dtype, shape, kDTypeOf<T>, {Extents...});
    using Item = std::conditional_t<std::is_const_v<Byte>, const T, T>;
    return View<Item, Extents...>(reinterpret_cast<Item*>(data), shape);
  }

  // The tensor, one axis shorter, at `index` along the first axis.
  BasicTensorRef row(int64_t index) const {
    const Shape rest = shape.WithoutFirst();
    return {dtype, data + index * rest.elements() * ElementBytes(dtype), rest};
  }

  int64_t bytes() const { return shape.elements() * ElementBytes(dtype); }

  // NOLINTNEXTLINE(google-explicit-constructor)
  operator BasicTensorRef<const std::byte>() const
    requires(!std::is_const_v<Byte>)
  {
    return {dtype, data, shape};
  }
};

using TensorRef = BasicTensorRef<const std::byte>;
using MutableTensorRef = BasicTensorRef<std::byte>;

// An owned array whose type is known at run time. Copies are deep, and numbers
// are aligned to 64 bytes.
class Tensor {
 public:
  // An f32[0].
  Tensor() = default;
  // Zeros, or empty strings.
  Tensor(DType dtype, const Shape& shape);
  explicit Tensor(const TensorRef& values);

  Tensor(const Tensor& other) : Tensor(other.ref()) {}
  // NOLINTNEXTLINE(bugprone-exception-escape): a Shape of one axis always fits.
  Tensor(Tensor&& other) noexcept { Swap(other); }
  Tensor& operator=(Tensor other) noexcept {
    Swap(other);
    return *this;
  }
  ~Tensor() = default;

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  TensorRef ref() const { return {dtype_, data_, shape_}; }
  MutableTensorRef ref() { return {dtype_, data_, shape_}; }

  // Changes type and shape, and leaves the values unspecified. It allocates
  // only to grow past its largest size so far.
  void Reset(DType dtype, const Shape& shape);

 private:
  struct Free {
    void operator()(std::byte* memory) const;
  };

  void Swap(Tensor& other) noexcept;

  DType dtype_ = DType::kF32;
  Shape shape_ = {0};
  std::byte* data_ = nullptr;  // Points into one of the two stores.
  std::unique_ptr<std::byte, Free> numbers_;
  int64_t capacity_ = 0;
  std::vector<std::string> strings_;
};

// An owned array with the C++ type of a View. It starts as zeros:
//
//   Array<float, kAny, 80> mel({frames, 80});
//   mel(0, 3) = 1;
template <Element T, int64_t... Extents>
class Array {
 public:
  // Throws std::invalid_argument if `shape` does not fit `Extents`.
  explicit Array(const Shape& shape) : tensor_(kDTypeOf<T>, shape) {
    detail::RequireType(kDTypeOf<T>, shape, kDTypeOf<T>, {Extents...});
  }

  View<T, Extents...> view() & {
    return {reinterpret_cast<T*>(tensor_.ref().data), shape()};
  }
  View<const T, Extents...> view() const& {
    return {reinterpret_cast<const T*>(tensor_.ref().data), shape()};
  }
  void view() const&& = delete;

  T& operator()(auto... indices) { return view()(indices...); }
  const T& operator()(auto... indices) const { return view()(indices...); }

  const Shape& shape() const { return tensor_.shape(); }
  const Tensor& tensor() const& { return tensor_; }
  Tensor tensor() && { return std::move(tensor_); }

 private:
  Tensor tensor_;
};

}  // namespace shapeline
