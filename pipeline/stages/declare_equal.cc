#include <utility>

#include "shapeline/pipeline/internal/graph/axis_access.h"
#include "shapeline/pipeline/internal/open/open_context.h"

namespace shapeline {
namespace internal {
namespace {

absl::StatusOr<Records> CheckEqual(OpenContext& context, const EqualAxes& axes,
                                   int field, int other) {
  const Records& records = context.input();
  const auto check = [&](OpenWorker& worker, int64_t id) {
    SL_ASSIGN_OR_RETURN(const Shape found,
                        records.columns[field]->Extents(worker.longest, {id}));
    SL_ASSIGN_OR_RETURN(const Shape base,
                        records.columns[other]->Extents(worker.longest, {id}));
    const int64_t expected = base[axes.other_axis] * axes.multiple;
    if (found[axes.axis] == expected) return absl::OkStatus();
    return BadData(Quote(axes.other_field), " has the extents ", base,
                   ", so axis ", axes.axis, " of ", Quote(axes.field),
                   " should be ", expected, ", but its extents are ", found);
  };
  SL_ASSIGN_OR_RETURN(const RecordErrors errors,
                      context.ForEach(records, check));
  return context.Reject(records, errors);
}

absl::Status BuildEqual(Node& node, const EqualAxes& axes) {
  Spec& spec = node.spec;
  SL_ASSIGN_OR_RETURN(const int field, spec.IndexOf(axes.field));
  SL_ASSIGN_OR_RETURN(const int other, spec.IndexOf(axes.other_field));
  SL_RETURN_IF_ERROR(RequirePlanned(spec.fields[field], axes.axis));
  SL_RETURN_IF_ERROR(RequirePlanned(spec.fields[other], axes.other_axis));
  if (axes.multiple < 1) return Invalid("`multiple` must be at least 1");
  const Axis old = spec.fields[field].axes[axes.axis];
  const Axis base = spec.fields[other].axes[axes.other_axis];
  const Axis tied = AxisAccess::Times(base, axes.multiple);
  if (old.SameAs(tied)) return absl::OkStatus();
  if (AxisAccess::IsRandom(old) || AxisAccess::IsRandom(base)) {
    return Invalid("lengths that are drawn separately cannot be equal");
  }
  if (old.max() < tied.min() || tied.max() < old.min()) {
    return Invalid("that cannot hold for ", spec.fields[field], " and ",
                   spec.fields[other]);
  }
  // A number says more than a variable, whichever side it is on.
  const bool fixes_base = !old.has_lengths();
  const Axis& replaced = fixes_base ? base : old;
  const Axis replacement = fixes_base ? Axis(old.max() / axes.multiple) : tied;
  for (FieldSpec& each : spec.fields) {
    for (Axis& axis : each.axes) {
      if (axis.SameAs(replaced)) axis = replacement;
    }
  }
  node.open = [axes, field, other](OpenContext& context) {
    return CheckEqual(context, axes, field, other);
  };
  return absl::OkStatus();
}

}  // namespace
}  // namespace internal

Dataset Dataset::DeclareEqual(const EqualAxes& axes, Where where) const {
  const std::string display = internal::Cat(
      "DeclareEqual(", axes.field, '[', axes.axis,
      "] = ", axes.multiple == 1 ? "" : internal::Cat(axes.multiple, " * "),
      axes.other_field, '[', axes.other_axis, "])");
  return internal::AddStage(
      {display, {internal::stage_name::DeclareEqual(axes)}}, where, {*this},
      [&](internal::Node& node) { return internal::BuildEqual(node, axes); });
}

}  // namespace shapeline
