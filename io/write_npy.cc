#include "shapeline/base/atomic_file.h"
#include "shapeline/base/errors.h"
#include "shapeline/io/internal/array/npy_header.h"
#include "shapeline/io/writers.h"

namespace shapeline {

absl::Status WriteNpy(const std::string& path, const ValuesToWrite& values) {
  const TensorRef& tensor = values.tensor;
  if (tensor.dtype == DType::kString) {
    return internal::Invalid(internal::Quote(path),
                             ": expected numbers, but found strings");
  }
  if (tensor.dtype == DType::kBF16) {
    return internal::Invalid(
        internal::Quote(path),
        ": .npy has no type for bf16; Cast it to f32, which keeps every value");
  }
  return internal::WriteAtomically(
      path, {internal::MakeNpyHeader(tensor.dtype, tensor.shape),
             std::string_view(reinterpret_cast<const char*>(tensor.data),
                              tensor.bytes())});
}

}  // namespace shapeline
