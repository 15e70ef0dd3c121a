#pragma once

#include <memory>

#include "shapeline/pipeline/internal/map/bound_op.h"
#include "shapeline/pipeline/internal/open/open_context.h"

namespace shapeline::internal {

// Checks and measures the stage's input for `op`, and returns it with the op's
// outputs among its columns and without the records that are bad.
absl::StatusOr<Records> OpenMap(OpenContext& context,
                                const std::shared_ptr<const BoundOp>& op);

}  // namespace shapeline::internal
