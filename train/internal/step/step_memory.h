#pragma once

#include "absl/status/status.h"
#include "shapeline/train/internal/step/step_plan.h"
#include "shapeline/train/internal/step/trainer_config.h"
#include "shapeline/train/internal/step/trainer_state.h"

namespace shapeline::nn::internal {

// The device memory for activations and workspaces, which training, evaluation
// and prediction share. It grows to the largest micro-batch so far.
class StepMemory {
 public:
  // Both must outlive it.
  StepMemory(const TrainerConfig& config, const TrainerState& state)
      : config_(config), state_(state) {}

  // Plans within the memory limit. `carried` is one of the state's three.
  absl::StatusOr<StepPlan> Plan(const Computation& computation,
                                const Batch& batch, const CarriedState& carried,
                                absl::Span<const int64_t> left_out) const;

  // Makes this memory and `carried` ready to run that plan.
  absl::Status Reserve(const StepPlan& plan, const Computation& computation,
                       const Batch& batch, CarriedState& carried);

  Floats data() const { return memory_.data(); }

 private:
  const TrainerConfig& config_;
  const TrainerState& state_;
  Buffer memory_;
};

}  // namespace shapeline::nn::internal
