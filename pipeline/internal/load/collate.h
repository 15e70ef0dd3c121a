// Turning a list of rows into a padded batch, in four steps. Only LoadRow may
// run on several threads at once.
#pragma once

#include <cstdint>

#include "shapeline/pipeline/internal/plan/batch_data.h"
#include "shapeline/pipeline/report.h"

namespace shapeline::internal {

// Works out shapes, lengths and weights from `batch.plan`, loading nothing.
void LayOut(Scratch& planning, BatchData& batch);

void Allocate(BatchData& batch);

// Loads one of the plan's visits. A failure is left in `batch.faults`.
void LoadRow(Scratch& loading, BatchData& batch, int64_t row);

// Allocates and loads just this field of the rows of weight 1. A row that fails
// gets weight 0.
void LoadOneField(Scratch& loading, BatchData& batch, int field);

// Copies a sound row over those that failed or have no visit, with weight 0.
// Returns false if there is no sound row.
bool AddFiller(BatchData& batch, bool with_values);

// Adds a batch's rows and padding to `report`.
void Tally(const BatchData& batch, Report& report);

// Adds to the count with this stage and wording.
void AddCount(Report& report, std::string_view stage, std::string_view what,
              int64_t count);

}  // namespace shapeline::internal
