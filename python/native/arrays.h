// Tensors as NumPy's arrays, and back.
#pragma once

#include <memory>

#include "shapeline/pipeline/tensor.h"
#include "shapeline/python/native/gil.h"

namespace shapeline::python {

// A writable array on the tensor's own memory, which `owner` keeps. Strings are
// copied, and bf16 comes as its bits.
nb::object ArrayOf(const TensorRef& tensor, std::shared_ptr<const void> owner);

// A copy: a number or a string for a scalar, and otherwise an array.
nb::object ValueOf(const TensorRef& tensor);

// A copy of an array that shapeline._arrays.convert has given this type.
Tensor TensorOf(nb::handle array, DType dtype);

}  // namespace shapeline::python
