// A checkpoint is a ModelFile that also holds the optimizer's slots and the
// carried state as tensors, and as metadata the model's layers, the loader's
// state and the run's.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/loader.h"
#include "shapeline/train/fit_options.h"
#include "shapeline/train/internal/step/trainer_state.h"

namespace shapeline::nn::internal {

// Where a call of Fit stands.
struct RunState {
  Progress progress = {};
  int64_t steps_in_epoch = 0;
};

// The ranks call it together.
absl::Status SaveCheckpoint(const std::string& path,
                            const TrainerConfig& config,
                            const TrainerState& state, const Loader& loader,
                            RunState run,
                            const std::map<std::string, std::string>& metadata);

// A ModelFile of the weights alone.
absl::Status SaveModel(const std::string& path, const TrainerConfig& config,
                       const TrainerState& state,
                       const std::map<std::string, std::string>& metadata);

// Restores the state and the loader. It refuses a checkpoint that is damaged
// or is of another version, model or dataset.
absl::StatusOr<RunState> RestoreCheckpoint(const std::string& path,
                                           const TrainerConfig& config,
                                           TrainerState& state, Loader& loader);

}  // namespace shapeline::nn::internal
