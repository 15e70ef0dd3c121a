// A checkpoint is one safetensors file: the weights and the optimizer's slots
// as tensors, and as metadata a version, a checksum, the model's inputs, layers
// and vocabularies, the loader's state and the run's.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/loader.h"
#include "shapeline/train/fit_options.h"
#include "shapeline/train/internal/learner.h"

namespace shapeline::nn::internal {

// Where a call of Fit stands.
struct RunState {
  Progress progress = {};
  int64_t steps_in_epoch = 0;
};

absl::Status SaveCheckpoint(const std::string& path, Learner& learner,
                            const Loader& loader, const RunState& run);

// Restores the learner and the loader. It refuses a checkpoint that is damaged
// or is of another version, model or dataset.
absl::StatusOr<RunState> RestoreCheckpoint(const std::string& path,
                                           Learner& learner, Loader& loader);

}  // namespace shapeline::nn::internal
