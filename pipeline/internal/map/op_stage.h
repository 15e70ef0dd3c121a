#pragma once

#include <string_view>

#include "shapeline/pipeline/internal/graph/node.h"

namespace shapeline::internal {

inline constexpr char kFilteredOut[] = "records filtered out";

// The display text and identity of a "Map" or a "Filter" stage, of a dataset or
// a stream. It is safe for an op that is null or throws.
StageInfo OpStageInfo(std::string_view kind, const OpPtr& op,
                      const Fields& fields, const Fields& into,
                      const Where& where);

}  // namespace shapeline::internal
