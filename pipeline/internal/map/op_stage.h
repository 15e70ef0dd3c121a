#pragma once

#include <string_view>

#include "shapeline/pipeline/internal/graph/node.h"

namespace shapeline::internal {

inline constexpr char kFilteredOut[] = "records filtered out";

// The display text and identity of a stage that runs an op, in a dataset or a
// stream. It is safe for an op that is null or throws.
StageInfo OpStageInfo(std::string_view kind, const OpPtr& op,
                      const Fields& fields, const MapOptions& options,
                      const Where& where);

}  // namespace shapeline::internal
