#include "shapeline/pipeline/internal/records/column.h"

#include <cstring>
#include <optional>
#include <type_traits>

#include "shapeline/base/errors.h"

namespace shapeline::internal {

bool SameVisits(absl::Span<const Visit> a, absl::Span<const Visit> b) {
  static_assert(std::has_unique_object_representations_v<Visit>);
  return a.size() == b.size() &&
         (a.empty() ||
          std::memcmp(a.data(), b.data(), a.size() * sizeof(Visit)) == 0);
}

std::optional<Shape> FixedExtents(const FieldSpec& field, int first_axis) {
  Shape extents;
  for (int axis = first_axis; axis < field.rank(); ++axis) {
    if (field.axes[axis].has_lengths()) return std::nullopt;
    extents.push_back(field.axes[axis].max());
  }
  return extents;
}

absl::StatusOr<TensorRef> Column::Get(Scratch& scratch,
                                      const Visit& visit) const {
  struct Last {
    std::optional<Visit> visit;
    Tensor values;
  };
  Last& last = scratch.State<Last>(&dtype_);  // `this` is the subclass's key.
  if (last.visit != visit) {
    last.visit.reset();
    SL_ASSIGN_OR_RETURN(const Shape extents, Extents(scratch, visit));
    last.values.Reset(dtype_, extents);
    SL_RETURN_IF_ERROR(
        Fill(scratch, visit, Window::Corner(extents), last.values.ref()));
    last.visit = visit;
  }
  return std::as_const(last.values).ref();
}

absl::StatusOr<Shape> StoredColumn::Extents(Scratch& scratch,
                                            const Visit& visit) const {
  SL_ASSIGN_OR_RETURN(const TensorRef values, Get(scratch, visit));
  return values.shape;
}

absl::Status StoredColumn::Fill(Scratch& scratch, const Visit& visit,
                                const Window& window,
                                const MutableTensorRef& out) const {
  SL_ASSIGN_OR_RETURN(const TensorRef values, Get(scratch, visit));
  CopyWindow(values, window, out);
  return absl::OkStatus();
}

absl::StatusOr<Shape> RoutedColumn::Extents(Scratch& scratch,
                                            const Visit& visit) const {
  const Target to = Route(scratch, visit);
  return to.column.Extents(to.scratch, to.visit);
}

absl::Status RoutedColumn::Fill(Scratch& scratch, const Visit& visit,
                                const Window& window,
                                const MutableTensorRef& out) const {
  const Target to = Route(scratch, visit);
  return to.column.Fill(to.scratch, to.visit, window, out);
}

absl::StatusOr<TensorRef> RoutedColumn::Get(Scratch& scratch,
                                            const Visit& visit) const {
  const Target to = Route(scratch, visit);
  return to.column.Get(to.scratch, to.visit);
}

Rework RoutedColumn::FindRework(Scratch& scratch, const Visit& visit,
                                Asked asked) const {
  const Target to = Route(scratch, visit);
  return to.column.FindRework(to.scratch, to.visit, asked);
}

int64_t RoutedColumn::PartLength(Scratch& scratch, const Visit& visit,
                                 int64_t part) const {
  const Target to = Route(scratch, visit);
  return to.column.PartLength(to.scratch, to.visit, part);
}

void RoutedColumn::Trace(Scratch& scratch, const Visit& visit,
                         Interval interval,
                         std::vector<std::string>& files) const {
  const Target to = Route(scratch, visit);
  to.column.Trace(to.scratch, to.visit, interval, files);
}

}  // namespace shapeline::internal
