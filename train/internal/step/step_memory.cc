#include "shapeline/train/internal/step/step_memory.h"

#include <algorithm>

namespace shapeline::nn::internal {
namespace {

// The floats that `carried` must gain to hold the batch's lanes.
int64_t GrowthOf(const CarriedState& carried, const Computation& computation,
                 const Batch& batch) {
  const int64_t needed =
      CarriedState::SizeFor(computation.graph, computation.order, batch.rows());
  return std::max<int64_t>(needed - carried.size(), 0);
}

}  // namespace

absl::StatusOr<StepPlan> StepMemory::Plan(
    const Computation& computation, const Batch& batch,
    const CarriedState& carried, absl::Span<const int64_t> left_out) const {
  return PlanStep(computation, batch,
                  {config_.options.memory_limit,
                   state_.size() + GrowthOf(carried, computation, batch)},
                  left_out);
}

absl::Status StepMemory::Reserve(const StepPlan& plan,
                                 const Computation& computation,
                                 const Batch& batch, CarriedState& carried) {
  // First, so that old and new memory never add up to a peak.
  if (memory_.size() < plan.size || GrowthOf(carried, computation, batch) > 0) {
    memory_ = {};
  }
  SL_RETURN_IF_ERROR(carried.Prepare(computation.backend, computation.graph,
                                     computation.order, batch));
  if (memory_.size() < plan.size) {
    SL_ASSIGN_OR_RETURN(memory_, computation.backend.Allocate(plan.size));
  }
  return absl::OkStatus();
}

}  // namespace shapeline::nn::internal
