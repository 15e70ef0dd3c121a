#include "shapeline/pipeline/internal/open/bounds.h"

#include <algorithm>
#include <vector>

#include "shapeline/base/errors.h"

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

Bounds FindBounds(Opening& opening, const Column& column, int64_t count) {
  struct alignas(64) PerThread : Bounds {};
  std::vector<PerThread> found(opening.options().threads);
  // A record without extents fails again, with its message, when it loads.
  opening.ForEach(count, [&](Inspector& inspector, int64_t id) {
    Bounds one;
    SL_ASSIGN_OR_RETURN(one.shortest, column.Extents(inspector.shortest, {id}));
    SL_ASSIGN_OR_RETURN(one.longest, column.Extents(inspector.longest, {id}));
    Widen(found[inspector.worker], one);
    return absl::OkStatus();
  });
  Bounds all;
  for (const Bounds& part : found) Widen(all, part);
  return all;
}

}  // namespace shapeline::internal
