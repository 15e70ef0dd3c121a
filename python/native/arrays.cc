#include "shapeline/python/native/arrays.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include "shapeline/python/native/convert.h"

namespace shapeline::python {
namespace {

nb::dlpack::dtype DlpackTypeOf(DType dtype) {
  return VisitAnyDType(dtype, []<typename T>(std::type_identity<T>) {
    if constexpr (std::is_same_v<T, Float16>) {
      return nb::dlpack::dtype{
          static_cast<uint8_t>(nb::dlpack::dtype_code::Float), 16, 1};
    } else {
      return nb::dtype<
          std::conditional_t<std::is_arithmetic_v<T>, T, uint16_t>>();
    }
  });
}

absl::Span<const std::string> StringsOf(const TensorRef& tensor) {
  return {reinterpret_cast<const std::string*>(tensor.data),
          static_cast<size_t>(tensor.shape.elements())};
}

}  // namespace

nb::object ArrayOf(const TensorRef& tensor, std::shared_ptr<const void> owner) {
  if (tensor.dtype == DType::kString) {
    return nb::module_::import_("numpy")
        .attr("array")(ToPython(StringsOf(tensor)), "object")
        .attr("reshape")(ToPython(tensor.shape));
  }
  using Owner = std::shared_ptr<const void>;
  const nb::capsule capsule(
      new Owner(std::move(owner)),
      [](void* held) noexcept { delete static_cast<Owner*>(held); });
  std::array<size_t, kMaxRank> shape = {};
  std::ranges::copy(tensor.shape, shape.begin());
  // NumPy takes a null pointer for a request to allocate.
  alignas(64) static std::byte nothing;
  std::byte* const data =
      tensor.data != nullptr ? const_cast<std::byte*>(tensor.data) : &nothing;
  return nb::ndarray<nb::numpy>(data, tensor.shape.rank(), shape.data(),
                                capsule, nullptr, DlpackTypeOf(tensor.dtype))
      .cast(nb::rv_policy::reference);
}

nb::object ValueOf(const TensorRef& tensor) {
  if (tensor.shape.rank() == 0) {
    return VisitAnyDType(tensor.dtype, [&]<typename T>(std::type_identity<T>) {
      const T& value = *reinterpret_cast<const T*>(tensor.data);
      if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
        return ToPython(value);
      } else {
        return ToPython(static_cast<float>(value));
      }
    });
  }
  const auto copy = std::make_shared<const Tensor>(tensor);
  nb::object array = ArrayOf(copy->ref(), copy);
  if (tensor.dtype != DType::kBF16) return array;
  return nb::module_::import_("shapeline._arrays").attr("as_bfloat16")(array);
}

Tensor TensorOf(nb::handle array, DType dtype) {
  Tensor tensor;
  if (dtype == DType::kString) {
    tensor.Reset(dtype, FromPython<Shape>(array.attr("shape"), "a shape"));
    auto* next = reinterpret_cast<std::string*>(tensor.ref().data);
    const nb::object texts = array.attr("flat");
    for (const nb::handle text : texts)
      *next++ = PathOrText(text, "each value of a string field");
    return tensor;
  }
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_ND) != 0)
    throw nb::python_error();
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> held(&buffer,
                                                              PyBuffer_Release);
  if (buffer.itemsize != ElementBytes(dtype))
    throw std::logic_error("the array has another type");
  Shape shape;
  for (int axis = 0; axis < buffer.ndim; ++axis)
    shape.push_back(buffer.shape[axis]);
  return Tensor(
      TensorRef{dtype, static_cast<const std::byte*>(buffer.buf), shape});
}

}  // namespace shapeline::python
