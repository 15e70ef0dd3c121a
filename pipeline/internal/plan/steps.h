// From the batches that a stage plans to an epoch's steps: their number, their
// streams and their order. All of it is part of the loader state's format.
#pragma once

#include <cstdint>
#include <functional>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/internal/records/records.h"

namespace shapeline::internal {

struct PlanRequest {
  uint64_t epoch = 0;
  // Of the plan's draws.
  uint64_t key = 0;
  // From 1 down to 0, for plans that are less fresh and have fewer batches.
  double randomness = 1;
};

// Plans an epoch's batches a window at a time, with Schedule::WorkOf.
using Planner = std::function<SchedulePtr(Scratch&, const PlanRequest&)>;

struct StepOptions {
  bool constant = false;
  int64_t balanced_ranks = 0;
};

// Gives Batching::schedule.
absl::StatusOr<decltype(Batching::schedule)> ScheduleSteps(
    Planner planner, const Records& records, uint64_t stage_seed,
    const StepOptions& options);

}  // namespace shapeline::internal
