// Loading many rows in one go, where they are small or in memory already. It
// spares each record the walk through its columns.
#pragma once

#include <cstdint>

#include "shapeline/pipeline/internal/plan/batch_data.h"

namespace shapeline::internal {

// Whether LoadRun can succeed for such a batch. It loads nothing.
bool LoadsByRuns(Scratch& loading, const BatchData& batch);

// Does what LoadVisit would for rows `first` to `end`. If it returns false,
// they are left to LoadVisit, which then finds any fault. Requires LoadsByRuns.
bool LoadRun(Scratch& loading, BatchData& batch, int64_t first, int64_t end);

}  // namespace shapeline::internal
