#include "shapeline/pipeline/internal/graph/spec_rules.h"

#include <algorithm>

#include "shapeline/base/errors.h"
#include "shapeline/pipeline/internal/graph/axis_access.h"

namespace shapeline::internal {

absl::Status RefuseBatches() {
  return Invalid(
      "it works on records, but its input is batched; move it before the stage "
      "that batches, or for a Map use MapBatch");
}

absl::StatusOr<std::vector<int>> IndicesOf(const Spec& spec,
                                           const Fields& fields) {
  std::vector<int> indices;
  for (const std::string& name : fields.names()) {
    SL_ASSIGN_OR_RETURN(const int index, spec.IndexOf(name));
    if (std::ranges::count(indices, index) > 0) {
      return Invalid("the field ", Quote(name), " is named twice");
    }
    indices.push_back(index);
  }
  return indices;
}

absl::Status AddFields(Spec& spec, const std::vector<FieldSpec>& fields) {
  for (const FieldSpec& field : fields) {
    if (spec.IndexOf(field.name).ok()) {
      return Invalid("two branches have a field ", Quote(field.name),
                     "; Rename one");
    }
    spec.fields.push_back(field);
  }
  return absl::OkStatus();
}

absl::Status RequirePlanned(const FieldSpec& field, int axis) {
  if (axis < 0 || axis >= field.rank()) {
    return Invalid("there is no axis ", axis, " in ", field);
  }
  if (!AxisAccess::IsDeferred(field.axes[axis])) return absl::OkStatus();
  return Invalid("it needs the lengths of axis ", axis, " of ", field,
                 ", which are only bounded until a record loads; give the "
                 "stage that makes it an extents rule");
}

bool HasRandomExtents(const FieldSpec& field) {
  return std::ranges::any_of(field.axes, [](const Axis& axis) {
    return AxisAccess::IsRandom(axis) || AxisAccess::IsDeferred(axis);
  });
}

void ForgetPartLengths(FieldSpec& field) {
  for (int index = 1; index < field.rank(); ++index) {
    if (field.axes[index].fixed()) field.axes[index] = field.axes[index].max();
  }
}

}  // namespace shapeline::internal
