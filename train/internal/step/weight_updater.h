#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "shapeline/train/internal/step/trainer_config.h"
#include "shapeline/train/internal/step/trainer_state.h"

namespace shapeline::nn::internal {

// Turns a rank's gradient into an update: all-reduce, clipping, the optimizer.
// The ranks call it together.
class WeightUpdater {
 public:
  // `config` must outlive the result.
  static absl::StatusOr<WeightUpdater> Create(const TrainerConfig& config);

  // Queues update number `state.updates + 1`, and sets the StepScalars of the
  // gradient. If a loss or the gradient is not finite, nothing else changes.
  absl::Status Apply(TrainerState& state, double rate_scale);

 private:
  explicit WeightUpdater(const TrainerConfig& config) : config_(&config) {}

  const TrainerConfig* config_;
  // Null for one rank, and where the all-reduce passes through the host.
  std::unique_ptr<DeviceAllReduce> all_reduce_;
};

}  // namespace shapeline::nn::internal
