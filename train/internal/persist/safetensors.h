// Files of f32 tensors in the safetensors format: the size of a JSON header in
// 8 bytes, that header, and the values, all little-endian.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/tensor.h"

namespace shapeline::nn::internal {

struct Safetensors {
  std::map<std::string, Tensor> tensors = {};
  std::map<std::string, std::string> metadata = {};
};

// Atomically.
absl::Status WriteSafetensors(const std::string& path, const Safetensors& file);

// F16 and BF16 become f32. With `wanted`, the other tensors are left empty, are
// not read, and may have any type.
absl::StatusOr<Safetensors> ReadSafetensors(
    const std::string& path,
    const std::function<bool(const std::string& name)>& wanted = {});

}  // namespace shapeline::nn::internal
