// Files of f32 tensors in the safetensors format: the size of a JSON header in
// 8 bytes, that header, and the values, all little-endian.
#pragma once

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

absl::StatusOr<Safetensors> ReadSafetensors(const std::string& path);

}  // namespace shapeline::nn::internal
