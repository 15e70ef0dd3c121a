#include "shapeline/pipeline/internal/open/bounds.h"

#include <algorithm>
#include <functional>
#include <vector>

#include "shapeline/base/errors.h"
#include "shapeline/pipeline/internal/graph/axis_access.h"
#include "shapeline/pipeline/internal/graph/padding_spec.h"
#include "shapeline/pipeline/internal/graph/spec_rules.h"

namespace shapeline::internal {
namespace {

void Widen(Bounds& bounds, const Bounds& other) {
  if (bounds.longest.rank() == 0) bounds = other;
  for (int axis = 0; axis < other.longest.rank(); ++axis) {
    bounds.shortest[axis] =
        std::min(bounds.shortest[axis], other.shortest[axis]);
    bounds.longest[axis] = std::max(bounds.longest[axis], other.longest[axis]);
  }
}

}  // namespace

absl::StatusOr<Bounds> FindBounds(OpenContext& context, const Records& records,
                                  int field, WantedBounds wanted) {
  const Column& column = *records.columns[field];
  struct alignas(64) PerThread : Bounds {};
  std::vector<PerThread> found(context.threads());
  // A record without extents fails again, with its message, when it loads.
  const auto widen = [&](OpenWorker& worker, int64_t id) {
    Bounds one;
    SL_ASSIGN_OR_RETURN(one.shortest, column.Extents(worker.shortest, {id}));
    one.longest = one.shortest;
    if (wanted == WantedBounds::kBoth) {
      SL_ASSIGN_OR_RETURN(one.longest, column.Extents(worker.longest, {id}));
    }
    Widen(found[worker.index], one);
    return absl::OkStatus();
  };
  SL_RETURN_IF_ERROR(context.ForEach(records, widen).status());
  Bounds all;
  for (const Bounds& part : found) Widen(all, part);
  return all;
}

absl::StatusOr<Spec> SpecWithDataBounds(OpenContext& context,
                                        const Records& records) {
  Spec spec = context.node().spec;
  const Batching batching = records.batching.value_or(Batching());
  const int first = spec.batched ? 1 : 0;
  for (int field = 0; field < std::ssize(spec.fields); ++field) {
    if (!spec.batched) ForgetPartLengths(spec.fields[field]);
    std::vector<Axis>& axes = spec.fields[field].axes;
    if (spec.batched && axes[0].has_lengths()) {
      AxisAccess::Bound(axes[0], 1, std::min(axes[0].max(), batching.max_rows));
    }
    if (batching.lanes) {
      const int ranks = context.options().ranks;
      axes[0] = (axes[0].max() + ranks - 1) / ranks;
    }
    if (spec.packed) {
      for (Axis& axis : axes) {
        if (axis.SameAs(spec.packed->segments)) {
          AxisAccess::Bound(axis, 0,
                            std::min(axis.max(), batching.max_segments));
        }
      }
      continue;
    }
    if (std::none_of(axes.begin() + first, axes.end(),
                     std::mem_fn(&Axis::has_lengths))) {
      continue;
    }
    // Without draws a record's shortest extents are also its longest.
    const bool drawn =
        spec.fields[field].random || HasRandomExtents(spec.fields[field]);
    SL_ASSIGN_OR_RETURN(
        const Bounds bounds,
        FindBounds(context, records, field,
                   drawn ? WantedBounds::kBoth : WantedBounds::kShortest));
    for (int index = 0; index < bounds.longest.rank(); ++index) {
      Axis& axis = axes[first + index];
      if (!axis.has_lengths()) continue;
      int64_t max = bounds.longest[index];
      for (const ForcedLength& forced : batching.longest) {
        if (forced.variable != AxisAccess::Variable(axis)) continue;
        max = std::max(max, forced.length * AxisAccess::Multiple(axis));
      }
      AxisAccess::Bound(
          axis, bounds.shortest[index],
          RoundUp(max, spec.pad_to_multiple, AxisAccess::Multiple(axis)));
    }
  }
  return spec;
}

}  // namespace shapeline::internal
