// What the spec rules of several ops share.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "shapeline/pipeline/spec.h"

namespace shapeline::internal {

// Refuses strings, and fewer than `rank` axes.
absl::Status RequireNumbers(const FieldSpec& field, int rank = 0);

// Refuses all but f32[samples] and f32[samples, channels].
absl::Status RequireAudio(const FieldSpec& field);

// Refuses a first axis that only has its true lengths while it is the first.
absl::Status RequireMovableFirstAxis(const FieldSpec& field);

// The place of `axis` among `rank`. A negative one counts from the end.
absl::StatusOr<int> ResolveAxis(int axis, int rank, const FieldSpec& field);

// The integers that do not overflow a type, as far as a ValueRange reaches.
ValueRange RangeOf(DType dtype);

// Checks that the field can hold `value`, and widens its range to it.
absl::Status AdmitValue(double value, FieldSpec& field);

// Gives axes that were the same the same successor.
class Successors {
 public:
  // `fresh`, unless an axis that is the same as `old` has been seen.
  Axis Of(const Axis& old, Axis fresh);

 private:
  std::vector<std::pair<Axis, Axis>> known_;
};

}  // namespace shapeline::internal
