// Cutting records into parts along their first axis, for Unbatch and Lanes.
#pragma once

#include <cstdint>

#include "shapeline/pipeline/internal/graph/cut_spec.h"
#include "shapeline/pipeline/internal/open/open_context.h"

namespace shapeline::internal {

// Makes `node` a stage that cuts its input.
absl::Status AddCut(Node& node, const Fields& fields, int64_t length = 0,
                    bool keep_tail = false);

}  // namespace shapeline::internal
