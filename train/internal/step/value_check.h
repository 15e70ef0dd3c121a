#pragma once

#include <cstdint>
#include <vector>

#include "shapeline/pipeline/batch.h"
#include "shapeline/train/internal/step/pass.h"
#include "shapeline/train/internal/step/step_plan.h"

namespace shapeline::nn::internal {

// The real rows with a float that is NaN, infinite or too large, or with a
// target or a mask that their loss cannot take, and an item of `records` for
// each.
struct BadValues {
  std::vector<int64_t> rows = {};
  std::vector<BadRecord> records = {};
};

// Looks at the fields that the computation reads, as
// TrainerOptions::max_magnitude says. Whether they fit is for PlanStep to say.
BadValues FindBadValues(const Computation& computation, const Batch& batch,
                        double max_magnitude);

// The BadRecord::part that FindBadValues would give each row.
std::vector<uint64_t> PartsOf(const Batch& batch);

}  // namespace shapeline::nn::internal
