#pragma once

#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "shapeline/pipeline/internal/records/column.h"

namespace shapeline::internal {

using CachedValues = std::shared_ptr<const std::vector<Tensor>>;

// What `load` gives for a record of `owner`. All threads share the result, or
// the error, while it is among the Scratch::cached_records() last asked for.
absl::StatusOr<CachedValues> LoadOnce(
    Scratch& scratch, const void* owner, const Visit& visit,
    absl::FunctionRef<absl::StatusOr<std::vector<Tensor>>()> load);

}  // namespace shapeline::internal
