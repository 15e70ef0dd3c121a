// Filling a batch that has been laid out. Only LoadVisit may run on several
// threads at once.
#pragma once

#include <cstdint>

#include "shapeline/pipeline/internal/plan/epoch_plan.h"
#include "shapeline/pipeline/internal/records/bad_records.h"

namespace shapeline::internal {

void Allocate(BatchData& batch);

// Loads one of the plan's visits. A failure is left in `batch.errors`.
void LoadVisit(Scratch& loading, BatchData& batch, int64_t visit);

// Allocates and loads just this field of the rows of weight 1. A row that fails
// gets weight 0, unless its error is fatal.
absl::Status LoadOneField(Scratch& loading, BatchData& batch, int field,
                          const BadRecords& bad_records);

// Copies a valid row over those that failed or have no visit, with weight 0.
// Returns false if there is no valid row. A packed batch gets padding instead.
bool AddFiller(BatchData& batch, bool with_values);

// After AddFiller: runs the MapBatch stages, and puts pad values into filler.
absl::Status FinishBatch(Scratch& loading, BatchData& batch);

// All of the above, on this thread. Records that fail are left in
// `batch.errors`, and are an error only if no row is valid.
absl::Status LoadWhole(Scratch& loading, BatchData& batch);

// Replaces a batch that has no valid row by filler from another batch. Fails if
// the epoch has no valid row at all, on a fatal error, or if `loading` is
// cancelled.
absl::Status BorrowFiller(const EpochPlan& plan, int64_t consumed,
                          Scratch& planning, Scratch& loading, BatchData& batch,
                          const BadRecords& bad_records);

}  // namespace shapeline::internal
