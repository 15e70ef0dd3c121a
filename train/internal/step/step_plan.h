#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/batch.h"
#include "shapeline/train/internal/step/pass.h"

namespace shapeline::nn::internal {

// A record that the model cannot take.
struct BadRecord {
  // The same whenever that record comes.
  uint64_t id = 0;
  std::string message = {};
};

// In floats of device memory.
struct Budget {
  int64_t limit_bytes = 0;  // 0 for none.
  int64_t held = 0;         // By all but the passes.

  bool Allows(int64_t size) const {
    return limit_bytes == 0 || BytesWith(size) <= limit_bytes;
  }
  int64_t BytesWith(int64_t size) const { return (held + size) * kFloatBytes; }
};

// How a batch is run. In `whole` and `micro_batches` the bad records are
// filler.
struct StepPlan {
  Pass whole;
  // Between them they have every real row, and each is within the budget.
  std::vector<Pass> micro_batches = {};
  std::vector<BadRecord> bad_records = {};
  // Of the largest micro-batch.
  int64_t size = 0;
};

// Of the batch's values it needs only LabelFields.
absl::StatusOr<StepPlan> PlanStep(const Computation& computation,
                                  const Batch& batch, const Budget& budget);

// The targets of the losses that are not pointwise.
std::vector<std::string> LabelFields(const Graph& graph);

}  // namespace shapeline::nn::internal
