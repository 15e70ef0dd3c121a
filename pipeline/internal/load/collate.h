// Filling a batch that has been laid out. Only LoadRow may run on several
// threads at once.
#pragma once

#include <cstdint>

#include "shapeline/pipeline/internal/plan/epoch_plan.h"
#include "shapeline/pipeline/internal/records/bad_records.h"

namespace shapeline::internal {

void Allocate(BatchData& batch);

// Loads one of the plan's visits. A failure is left in `batch.errors`.
void LoadRow(Scratch& loading, BatchData& batch, int64_t row);

// Allocates and loads just this field of the rows of weight 1. A row that fails
// gets weight 0, unless its error is fatal.
absl::Status LoadOneField(Scratch& loading, BatchData& batch, int field,
                          const BadRecords& bad_records);

// Copies a valid row over those that failed or have no visit, with weight 0.
// Returns false if there is no valid row.
bool AddFiller(BatchData& batch, bool with_values);

// Replaces a batch that has no valid row by filler from another batch. Fails if
// the epoch has no valid row at all, on a fatal error, or if `loading` is
// cancelled.
absl::Status BorrowFiller(const EpochPlan& plan, int64_t consumed,
                          Scratch& planning, Scratch& loading, BatchData& batch,
                          const BadRecords& bad_records);

}  // namespace shapeline::internal
