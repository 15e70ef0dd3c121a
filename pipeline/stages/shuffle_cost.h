#pragma once

#include "shapeline/pipeline/internal/open/open_context.h"

namespace shapeline::internal {

// Refuses to scatter the stage's input if its records are parts of large ones
// that would then be decoded over and over. With `by_sources`, parts of one
// source stay near each other.
absl::Status CheckShuffleCost(OpenContext& context, bool by_sources);

}  // namespace shapeline::internal
