#pragma once

#include "absl/status/status.h"
#include "shapeline/pipeline/axis.h"
#include "shapeline/pipeline/spec.h"
#include "shapeline/pipeline/tensor.h"

namespace shapeline::internal {

// From a number of samples to their number at another rate.
AxisRule ResampledLength(int from_rate, int to_rate);

// Both are f32[samples] or f32[samples, channels], and `out` has the length
// that ResampledLength gives.
absl::Status ResampleInto(const TensorRef& in, int from_rate,
                          const MutableTensorRef& out, int to_rate);

// Refuses a field whose sample rate is unknown.
absl::Status RequireRate(const FieldSpec& field);

}  // namespace shapeline::internal
