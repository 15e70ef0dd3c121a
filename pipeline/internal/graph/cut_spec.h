// Cutting records along their first axis, for datasets and streams alike.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/fields.h"
#include "shapeline/pipeline/spec.h"

namespace shapeline::internal {

// How records are cut.
struct Cut {
  // The fields to cut. Each part gets the others whole.
  std::vector<int> fields;
  // The length of a window; or 0 for single elements, which lose the axis.
  int64_t length = 0;
  // Whether a last, short window is a part too.
  bool keep_tail = false;
};

// The spec rule: finds the fields to cut, and changes `spec` to a part's.
absl::StatusOr<Cut> CutSpec(Spec& spec, const Fields& fields,
                            int64_t length = 0, bool keep_tail = false);

// The error for a record whose `field` has another number of parts than the
// first field to cut.
absl::Status UnequalParts(const Spec& spec, const Cut& cut, int field,
                          int64_t expected, int64_t found);

}  // namespace shapeline::internal
