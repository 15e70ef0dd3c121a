#include "shapeline/train/internal/graph/layer.h"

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

absl::Status ExpectFraction(std::string_view option, double value) {
  if (value >= 0 && static_cast<float>(value) < 1) return absl::OkStatus();
  return Invalid(".", option, " must be in [0, 1), but is ", value);
}

}  // namespace shapeline::nn::internal
