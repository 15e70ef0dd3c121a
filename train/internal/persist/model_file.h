// What model.safetensors and a checkpoint share. Beside their tensors they hold
// as metadata a format version, a checksum, the model's spec with its
// vocabularies, and FitOptions::metadata.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/spec.h"
#include "shapeline/train/internal/persist/safetensors.h"

namespace shapeline::nn::internal {

// In the folder FitOptions::out.
inline constexpr const char* kModelName = "model.safetensors";
inline constexpr const char* kCheckpointName = "checkpoint.safetensors";
inline constexpr const char* kPreviousCheckpointName =
    "checkpoint.previous.safetensors";

// What version 2 adds to a checkpoint: the key of the validation's state, and
// the prefix of the best weights. A file without them is written as version 1.
inline constexpr const char* kValidationKey = "validation";
inline constexpr std::string_view kBestPrefix = "best/";

struct ModelFile {
  Spec spec = {};
  std::map<std::string, std::string> user_metadata = {};
  Safetensors contents = {};
};

// Atomically. Equal files have equal bytes.
absl::Status WriteModelFile(const std::string& path, ModelFile file);

// Refuses a file of a later version, and with kDataLoss one that is damaged.
absl::StatusOr<ModelFile> ReadModelFile(const std::string& path);

// Whether WriteModelFile wrote it.
bool IsModelFile(const Safetensors& file);

// Moves those out whose names have the prefix, and removes it from the names.
std::map<std::string, Tensor> TakeTensors(
    std::string_view prefix, std::map<std::string, Tensor>& tensors);

// Also takes a safetensors file from elsewhere, whose spec has no fields.
absl::StatusOr<ModelFile> ReadWeightsFile(const std::string& path);

}  // namespace shapeline::nn::internal
