// What model.safetensors and a checkpoint share. Beside their tensors they hold
// as metadata a format version, a checksum, the model's spec with its
// vocabularies, and FitOptions::metadata.
#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/spec.h"
#include "shapeline/train/internal/persist/safetensors.h"

namespace shapeline::nn::internal {

// In the folder FitOptions::out.
inline constexpr const char* kModelName = "model.safetensors";
inline constexpr const char* kCheckpointName = "checkpoint.safetensors";

struct ModelFile {
  Spec spec = {};
  std::map<std::string, std::string> user_metadata = {};
  Safetensors contents = {};
};

// Atomically. Equal files have equal bytes.
absl::Status WriteModelFile(const std::string& path, ModelFile file);

// Refuses a file that is damaged or of another version.
absl::StatusOr<ModelFile> ReadModelFile(const std::string& path);

// The tensors of such a file, or of a safetensors file from elsewhere.
absl::StatusOr<std::map<std::string, Tensor>> ReadWeightsFile(
    const std::string& path);

}  // namespace shapeline::nn::internal
