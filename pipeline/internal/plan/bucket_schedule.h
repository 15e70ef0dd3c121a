#pragma once

#include <cstdint>

#include "shapeline/pipeline/internal/graph/bucket_spec.h"
#include "shapeline/pipeline/internal/plan/steps.h"
#include "shapeline/pipeline/internal/records/records.h"

namespace shapeline::internal {

// One epoch's batches, a window at a time. Records that are too long get a
// batch each.
SchedulePtr ScheduleBuckets(const Bucketing& bucketing, const Records& records,
                            Scratch& scratch, const PlanRequest& request);

}  // namespace shapeline::internal
