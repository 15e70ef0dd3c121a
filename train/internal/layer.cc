#include "shapeline/train/internal/layer.h"

#include "shapeline/train/internal/errors.h"

namespace shapeline::nn::internal {

absl::Status ExpectSizes(
    std::initializer_list<std::pair<std::string_view, int64_t>> options) {
  constexpr int64_t kLargest = int64_t{1} << 20;
  for (const auto& [name, value] : options) {
    if (value < 1 || value > kLargest) {
      return Invalid(".", name, " must be from 1 to ", kLargest, ", but is ",
                     value);
    }
  }
  return absl::OkStatus();
}

absl::Status ExpectSequences(const FieldSpec& input) {
  if (input.dtype == DType::kF32 && input.rank() == 3) return absl::OkStatus();
  return Invalid("expected f32[rows, steps, width], but found ", input);
}

absl::Status ExpectFloats(const FieldSpec& input) {
  if (input.dtype == DType::kF32) return absl::OkStatus();
  return Invalid("expected f32, but found ", input);
}

FieldSpec WithWidth(const FieldSpec& input, int64_t width) {
  FieldSpec output = {.axes = input.axes};
  output.axes.back() = width;
  return output;
}

}  // namespace shapeline::nn::internal
