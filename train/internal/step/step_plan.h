#pragma once

#include <cstdint>
#include <string>
#include <string_view>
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
  // If not 0, which of the rows with this id it is, such as a file's frames.
  uint64_t part = 0;
};

// `reason` reads on from the record's name.
BadRecord BadRow(const Batch& batch, int64_t row, const std::string& key,
                 std::string_view label, const std::string& reason);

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

// Of the batch's values it needs only LabelFields. It treats the rows
// `left_out` as filler.
absl::StatusOr<StepPlan> PlanStep(const Computation& computation,
                                  const Batch& batch, const Budget& budget,
                                  absl::Span<const int64_t> left_out = {});

// The targets of the losses that have labels to check.
std::vector<std::string> LabelFields(const Graph& graph);

}  // namespace shapeline::nn::internal
