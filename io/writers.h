// Each writer replaces its file whole or not at all. The folder must exist.
#pragma once

#include <cstddef>
#include <string>
#include <type_traits>

#include "absl/status/status.h"
#include "shapeline/pipeline/tensor.h"

namespace shapeline {

// A writer's argument: a Tensor, a reference to one, or a View. It borrows.
struct ValuesToWrite {
  // NOLINTBEGIN(google-explicit-constructor)
  ValuesToWrite(const Tensor& values) : tensor(values.ref()) {}
  template <typename Byte>
  ValuesToWrite(const BasicTensorRef<Byte>& values) : tensor(values) {}
  template <typename T, int64_t... Extents>
  ValuesToWrite(View<T, Extents...> values)
      : tensor{kDTypeOf<std::remove_const_t<T>>,
               reinterpret_cast<const std::byte*>(values.data()),
               values.shape()} {}
  // NOLINTEND(google-explicit-constructor)

  TensorRef tensor;
};

struct WriteWavOptions {
  // Required.
  int rate = 0;
  // 16 or 24 for integers, or 32 for floats, which keep every value.
  int bits = 16;
  // Clip samples beyond -1 and 1 to fit integers. By default they are an error.
  bool clip = false;
};

// From f32[samples] or f32[samples, channels], on DecodeAudio's scale.
absl::Status WriteWav(const std::string& path, const ValuesToWrite& samples,
                      const WriteWavOptions& options);

// From u8 or u16, as [height, width] or [height, width, 1 to 4 channels].
absl::Status WritePng(const std::string& path, const ValuesToWrite& image);

// From numbers or bools of any shape. NumPy has no bf16, so that is refused.
absl::Status WriteNpy(const std::string& path, const ValuesToWrite& values);

}  // namespace shapeline
