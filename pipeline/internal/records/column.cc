#include "shapeline/pipeline/internal/records/column.h"

#include <optional>
#include <utility>

#include "shapeline/base/errors.h"

namespace shapeline::internal {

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

std::optional<Hash128> Column::ValueKey(Scratch& scratch,
                                        const Visit& visit) const {
  const absl::StatusOr<TensorRef> values = Get(scratch, visit);
  if (!values.ok()) return std::nullopt;
  Hash128 key = {static_cast<uint64_t>(dtype_)};
  for (const int64_t extent : values->shape) key = Hash128Of(key, extent);
  if (dtype_ != DType::kString) {
    return Hash128Of(
        key, std::string_view(reinterpret_cast<const char*>(values->data),
                              values->bytes()));
  }
  for (const std::string& text :
       absl::MakeSpan(reinterpret_cast<const std::string*>(values->data),
                      values->shape.elements())) {
    key = Hash128Of(key, text);
  }
  return key;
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

}  // namespace shapeline::internal
