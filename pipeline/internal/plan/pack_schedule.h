#pragma once

#include "shapeline/pipeline/internal/plan/steps.h"
#include "shapeline/pipeline/stage_options.h"

namespace shapeline::internal {

// One epoch's packed batches, a window at a time, from the first extents of
// `lengths`. A record that is longer than a row is split or else cut.
SchedulePtr SchedulePacks(const PackOptions& options, const OrderPtr& order,
                          const Column& lengths, Scratch& scratch,
                          const PlanRequest& request);

}  // namespace shapeline::internal
