// The shard-local order, which is part of the loader state's format. Records
// are shuffled and batched a window at a time, and then the list of batches is
// cut into streams that take turns. So a rank whose batches are all of some
// streams has those streams' windows to itself.
#pragma once

#include <cstdint>

#include "shapeline/pipeline/internal/records/order.h"
#include "shapeline/pipeline/internal/records/schedule.h"

namespace shapeline::internal {

// Cuts `input` into runs, deals those at random to windows of at most `window`
// records, and shuffles each window.
OrderPtr ShuffleInWindows(OrderPtr input, int64_t window, int64_t streams,
                          uint64_t stage_seed);

// Of a schedule that takes each `rows` rows of these windows as a batch.
Schedule::Locality LocalityOf(int64_t streams, const Offsets& windows,
                              int64_t rows);

// `by_window` lists its batches a window at a time, and its locality gives the
// streams to make. Without any it is returned as it is.
SchedulePtr InterleaveStreams(SchedulePtr by_window);

}  // namespace shapeline::internal
