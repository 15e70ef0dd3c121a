#pragma once

#include <cstdint>

#include "shapeline/pipeline/internal/records/records.h"

namespace shapeline::internal {

// Shuffles the records' sources, and then the parts of `sources` of them at a
// time. A source is a run of records whose keys have one name. The order takes
// memory for each source, and none for each part.
OrderPtr ShuffleBySources(const Records& records, int64_t sources,
                          uint64_t stage_seed);

}  // namespace shapeline::internal
