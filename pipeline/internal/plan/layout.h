#pragma once

#include "shapeline/pipeline/internal/plan/batch_data.h"

namespace shapeline::internal {

// Works out shapes, lengths and weights from `batch.plan`, loading nothing.
void LayOut(Scratch& planning, BatchData& batch);

}  // namespace shapeline::internal
