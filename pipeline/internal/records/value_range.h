#pragma once

#include <optional>

#include "absl/status/status.h"
#include "shapeline/pipeline/spec.h"
#include "shapeline/pipeline/tensor.h"

namespace shapeline::internal {

// Checks integers against the field's declared range.
absl::Status CheckRange(const FieldSpec& field, const TensorRef& values);

// The least range that holds all values; none unless there are some, and they
// are integers that a ValueRange can hold.
std::optional<ValueRange> RangeOf(const TensorRef& values);

}  // namespace shapeline::internal
