#pragma once

#include "shapeline/pipeline/internal/records/column.h"

namespace shapeline::internal {

// The same strings, each of which is also traced as a file of its record.
ColumnPtr AsPaths(ColumnPtr strings);

}  // namespace shapeline::internal
