// What the spec rules of datasets and streams have in common.
#pragma once

#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "shapeline/pipeline/fields.h"
#include "shapeline/pipeline/spec.h"

namespace shapeline::internal {

// The error of a stage that cannot follow one that batches.
absl::Status RefuseBatches();

// The positions of the named fields, of which none may appear twice.
absl::StatusOr<std::vector<int>> IndicesOf(const Spec& spec,
                                           const Fields& fields);

// Appends the fields of another branch, refusing a name that is taken.
absl::Status AddFields(Spec& spec, const std::vector<FieldSpec>& fields);

// Refuses an axis whose length is only known once a record loads.
absl::Status RequirePlanned(const FieldSpec& field, int axis);

// Whether a record's extents can differ between draws, or from those planned.
bool HasRandomExtents(const FieldSpec& field);

// Whether the parts along the first axis have true lengths, as padded frames
// do.
inline bool HasPartLengths(const FieldSpec& field) {
  return field.rank() > 1 && field.axes[1].fixed() &&
         field.axes[1].has_lengths();
}

// Gives the axes beyond the first that are Axis::Padded their full extent: only
// an Unbatch can hand out their true lengths.
void ForgetPartLengths(FieldSpec& field);

}  // namespace shapeline::internal
