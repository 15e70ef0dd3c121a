#pragma once

#include <memory>

#include "shapeline/pipeline/internal/map/mapping.h"

namespace shapeline::internal {

// One output of an op. It fills a window in the first of these ways that
// applies, all of which give the same values:
//
// 1. from a window of the input, by a WindowKernel;
// 2. by the kernel itself, straight into the batch;
// 3. from a result that all threads share for the record's parts;
// 4. from the thread's own last result.
//
// Runs of small records go through a RunMapper instead.
ColumnPtr MappedColumn(std::shared_ptr<const Mapping> mapping, int output);

}  // namespace shapeline::internal
