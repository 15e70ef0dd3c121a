#pragma once

#include <cstdint>

#include "shapeline/pipeline/internal/records/schedule.h"

namespace shapeline::internal {

// Reorders batches into blocks of `ranks` with similar cost, and shuffles the
// blocks. In a shard-local order each batch stays in its stream, and within
// about a window of its place.
SchedulePtr Balance(SchedulePtr input, int64_t ranks, uint64_t key);

}  // namespace shapeline::internal
