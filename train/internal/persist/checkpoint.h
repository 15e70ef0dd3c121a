// A checkpoint is a ModelFile that also holds the optimizer's slots, the
// carried state and the best weights as tensors, and as metadata the model's
// layers, the loader's state and the run's. So one atomic write keeps them in
// step with each other.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/loader.h"
#include "shapeline/train/fit_options.h"
#include "shapeline/train/internal/persist/model_file.h"
#include "shapeline/train/internal/step/trainer_state.h"

namespace shapeline::nn::internal {

// Where a call of Fit stands.
struct RunState {
  Progress progress = {};
  int64_t steps_in_epoch = 0;
  // After the last step. The loader itself is further if a step has failed.
  LoaderState position = {};

  // Stands for the validation's metric and data. It is 0 without validation.
  uint64_t criterion = 0;
  int64_t validations_since_best = 0;
  TensorMap best_weights = {};
};

// The ranks call it together.
absl::StatusOr<ModelFile> MakeCheckpoint(
    const TrainerConfig& config, const TrainerState& state, const RunState& run,
    const std::map<std::string, std::string>& metadata);

// A ModelFile of the weights alone.
absl::Status SaveModel(const std::string& path, const TrainerConfig& config,
                       const TrainerState& state,
                       const std::map<std::string, std::string>& metadata);

// Restores the state and the loader. It refuses a checkpoint of another model
// or dataset, or one with a best model that `options` would lose.
absl::StatusOr<RunState> RestoreCheckpoint(ModelFile file,
                                           const FitOptions& options,
                                           const TrainerConfig& config,
                                           TrainerState& state, Loader& loader);

inline bool Validates(const FitOptions& options) {
  return options.validation.source != nullptr || options.validation.score;
}

}  // namespace shapeline::nn::internal
