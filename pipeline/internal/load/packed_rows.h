// Filling the rows of a packed batch.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "shapeline/pipeline/internal/plan/batch_data.h"

namespace shapeline::internal {

// Loads one field of one visit into its segment.
absl::Status LoadSegment(Scratch& loading, BatchData& batch, int field,
                         int64_t visit);

// Once all are loaded: numbers the segments, and pads the rows and the segments
// that failed. A row with no valid segment becomes filler.
void FinishPackedRows(BatchData& batch);

}  // namespace shapeline::internal
