#pragma once

#include <cstdint>

#include "shapeline/pipeline/internal/open/groups.h"
#include "shapeline/pipeline/stage_options.h"

namespace shapeline::internal {

// One epoch of BatchByGroup. An epoch with too few groups gets filler.
SchedulePtr ScheduleGroups(const GroupOptions& options, const Groups& groups,
                           const OrderPtr& order, Scratch& scratch,
                           uint64_t stage_seed, uint64_t epoch);

}  // namespace shapeline::internal
