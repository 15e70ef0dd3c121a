#pragma once

#include <cstdint>

#include "shapeline/pipeline/internal/graph/bucket_spec.h"
#include "shapeline/pipeline/internal/records/records.h"

namespace shapeline::internal {

// One epoch's batches. Records that are too long get a batch each.
SchedulePtr ScheduleBuckets(const Bucketing& bucketing, const Records& records,
                            Scratch& scratch, uint64_t stage_seed,
                            uint64_t epoch);

}  // namespace shapeline::internal
