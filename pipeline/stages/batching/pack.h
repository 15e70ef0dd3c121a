// What Pack and PackForTransformers have in common.
#pragma once

#include <string_view>
#include <vector>

#include "shapeline/pipeline/internal/open/open_context.h"

namespace shapeline::internal {

StageInfo PackStageInfo(std::string_view kind, const PackOptions& options);

// The spec rule, without the fields that a stage adds. It gives the positions
// of the fields that are put end to end.
absl::StatusOr<std::vector<int>> PackSpec(Spec& spec,
                                          const PackOptions& options);

// Checks the lengths of those fields, and gives the input with its batching.
absl::StatusOr<Records> OpenPack(OpenContext& context,
                                 const PackOptions& options,
                                 const std::vector<int>& fields);

}  // namespace shapeline::internal
