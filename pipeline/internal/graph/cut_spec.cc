#include "shapeline/pipeline/internal/graph/cut_spec.h"

#include "shapeline/base/errors.h"
#include "shapeline/pipeline/internal/graph/axis_access.h"
#include "shapeline/pipeline/internal/graph/spec_rules.h"

namespace shapeline::internal {

absl::Status UnequalParts(const Spec& spec, const Cut& cut, int field,
                          int64_t expected, int64_t found) {
  return BadData(Quote(spec.fields[cut.fields.front()].name), " has ", expected,
                 " along its first axis, but ", Quote(spec.fields[field].name),
                 " has ", found, "; name only the `fields` to cut");
}

absl::StatusOr<Cut> CutSpec(Spec& spec, const Fields& fields, int64_t length,
                            bool keep_tail) {
  Cut cut = {{}, length, keep_tail};
  SL_ASSIGN_OR_RETURN(cut.fields, IndicesOf(spec, fields));
  for (int field = 0; fields.names().empty() && field < std::ssize(spec.fields);
       ++field) {
    if (spec.fields[field].rank() > 0) cut.fields.push_back(field);
  }
  if (cut.fields.empty()) return Invalid("all fields are scalars");
  const FieldSpec first = spec.fields[cut.fields.front()];
  const Axis window = keep_tail ? Axis::Padded("length", length) : Axis(length);
  for (const int index : cut.fields) {
    FieldSpec& field = spec.fields[index];
    SL_RETURN_IF_ERROR(RequirePlanned(field, 0));
    const Axis& a = first.axes[0];
    const Axis& b = field.axes[0];
    if (!a.SameAs(b) && ((!a.has_lengths() && !b.has_lengths()) ||
                         AxisAccess::IsRandom(a) || AxisAccess::IsRandom(b))) {
      return Invalid("the first axes of ", first, " and ", field,
                     " differ; name only the `fields` to cut");
    }
    if (length > 0) {
      ForgetPartLengths(field);
      field.axes[0] = window;
    } else {
      field.axes.erase(field.axes.begin());
    }
  }
  return cut;
}

}  // namespace shapeline::internal
