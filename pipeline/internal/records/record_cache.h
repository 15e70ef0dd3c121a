#pragma once

#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "shapeline/pipeline/internal/records/column.h"

namespace shapeline::internal {

using HeldValues = std::shared_ptr<const std::vector<Tensor>>;

// What `load` gives for a record of `owner`. All threads share the result, or
// the error, while it is among the Scratch::held_records() last asked for.
absl::StatusOr<HeldValues> Hold(
    Scratch& scratch, const void* owner, const Visit& visit,
    absl::FunctionRef<absl::StatusOr<std::vector<Tensor>>()> load);

}  // namespace shapeline::internal
