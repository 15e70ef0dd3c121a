#include "shapeline/io/internal/arrow/arrow_cells.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "shapeline/base/errors.h"

namespace shapeline::internal::arrow {
namespace {

class CellMeasurer {
 public:
  explicit CellMeasurer(const Field& field)
      : field_(field), shortest_(field.extents) {
    shape_.extents = field.extents;
  }

  absl::StatusOr<CellShape> Measure(const Run& cell) {
    SL_RETURN_IF_ERROR(Visit(cell, 0));
    for (int axis = 0; axis < shape_.extents.rank(); ++axis) {
      int64_t& longest = shape_.extents[axis];
      const int64_t declared = field_.extents[axis];
      if (longest == kAny) longest = shortest_[axis] = 0;
      if (declared != kAny &&
          (longest > declared || (shortest_[axis] < declared && !field_.pad))) {
        return BadData("it has the length ",
                       longest > declared ? longest : shortest_[axis],
                       " along axis ", axis, ", but the `shape` ",
                       field_.extents);
      }
      if (shortest_[axis] == longest) continue;
      if (!field_.pad) {
        return BadData(
            "it has lengths from ", shortest_[axis], " to ", longest,
            " along axis ", axis,
            ", so it is not an array; to fill them up, set the column's `pad`");
      }
      shape_.padded = true;
    }
    return shape_;
  }

 private:
  absl::Status Visit(const Run& element, int axis) {
    SL_ASSIGN_OR_RETURN(const Run found, Resolve(element));
    if (found.size == 0) {
      shape_.has_null = true;
    } else if (found.level->is_binary()) {
      SL_ASSIGN_OR_RETURN(const std::string_view bytes, BytesOf(found));
      if (axis < field_.spec.rank()) {
        Note(axis, std::ssize(bytes));
      } else {
        shape_.text_bytes += std::ssize(bytes);
      }
    } else if (found.level->is_list()) {
      SL_ASSIGN_OR_RETURN(const Run items, ItemsOf(found));
      Note(axis, items.size);
      if (DenseValues(items, false)) return absl::OkStatus();
      for (int64_t i = 0; i < items.size; ++i) {
        SL_RETURN_IF_ERROR(Visit(items.Part(i), axis + 1));
      }
    }
    return absl::OkStatus();
  }

  void Note(int axis, int64_t length) {
    shape_.extents[axis] = std::max(shape_.extents[axis], length);
    shortest_[axis] =
        shortest_[axis] == kAny ? length : std::min(shortest_[axis], length);
  }

  const Field& field_;
  CellShape shape_;
  Shape shortest_;
};

struct CellFiller {
  // `index` is the element's in its list, for messages.
  absl::Status Visit(const Run& element, int64_t index, int axis,
                     const MutableTensorRef& out) const {
    SL_ASSIGN_OR_RETURN(const Run found, Resolve(element));
    if (axis == field.spec.rank()) return CopyScalar(found, index, out);
    int64_t copied = 0;
    if (found.size > 0) {
      SL_ASSIGN_OR_RETURN(copied, found.level->is_list()
                                      ? CopyItems(found, axis, out)
                                      : CopyBytes(found, axis, out));
    }
    ClearFrom(copied, axis, out);
    return absl::OkStatus();
  }

  absl::Status CopyScalar(const Run& found, int64_t index,
                          const MutableTensorRef& out) const {
    if (found.size == 0) {
      Clear(out);
      return absl::OkStatus();
    }
    if (out.dtype != DType::kString) return CopyNumbers(found, index, out.data);
    SL_ASSIGN_OR_RETURN(out.As<std::string>()(), BytesOf(found));
    return absl::OkStatus();
  }

  absl::Status CopyNumbers(const Run& values, int64_t index,
                           std::byte* out) const {
    SL_RETURN_IF_ERROR(ConvertValues(values, index, field.spec.dtype, out));
    return CheckRange(field.spec, {field.spec.dtype, out, {values.size}});
  }

  // These two return how much of the window they have filled.
  absl::StatusOr<int64_t> CopyItems(const Run& list, int axis,
                                    const MutableTensorRef& out) const {
    SL_ASSIGN_OR_RETURN(const Run all, ItemsOf(list));
    const int64_t origin = window.origin[axis];
    const Run items = all.Part(origin, Overlap(axis, all.size));
    if (axis + 1 == field.spec.rank()) {
      if (const std::optional<Run> values = DenseValues(items, false)) {
        SL_RETURN_IF_ERROR(CopyNumbers(*values, origin, out.data));
        return items.size;
      }
    }
    for (int64_t i = 0; i < items.size; ++i) {
      SL_RETURN_IF_ERROR(
          Visit(items.Part(i), origin + i, axis + 1, out.row(i)));
    }
    return items.size;
  }

  absl::StatusOr<int64_t> CopyBytes(const Run& binary, int axis,
                                    const MutableTensorRef& out) const {
    SL_ASSIGN_OR_RETURN(const std::string_view bytes, BytesOf(binary));
    const int64_t count = Overlap(axis, std::ssize(bytes));
    if (count == 0) return 0;
    std::memcpy(out.data, bytes.data() + window.origin[axis], count);
    SL_RETURN_IF_ERROR(CheckRange(field.spec, {DType::kU8, out.data, {count}}));
    return count;
  }

  int64_t Overlap(int axis, int64_t length) const {
    return std::clamp<int64_t>(length - window.origin[axis], 0,
                               window.extents[axis]);
  }

  void ClearFrom(int64_t begin, int axis, const MutableTensorRef& out) const {
    const int64_t end = window.extents[axis];
    if (begin < end && axis + 1 == field.spec.rank()) {
      return Clear(Rows(out, begin, end));
    }
    for (int64_t i = begin; i < end; ++i) ClearFrom(0, axis + 1, out.row(i));
  }

  const Field& field;
  const Window& window;
};

}  // namespace

absl::StatusOr<CellShape> MeasureCell(const Field& field, const Run& cell) {
  return CellMeasurer(field).Measure(cell);
}

absl::Status FillCell(const Field& field, const Run& cell, const Window& window,
                      const MutableTensorRef& out) {
  return CellFiller{field, window}.Visit(cell, 0, 0, out);
}

const std::byte* FindCellInPlace(const Field& field, const Run& cell,
                                 const Shape& extents) {
  const DType dtype = field.spec.dtype;
  if (dtype == DType::kString || field.converted) return nullptr;
  Run found = Resolve(cell).value_or(Run());
  if (found.size == 0) return nullptr;
  // No list is longer than its axis, so if the total is right, none is shorter.
  if (found.level->is_binary()) {
    const std::string_view bytes = BytesOf(found).value_or("");
    return !bytes.empty() && std::ssize(bytes) == extents.elements()
               ? reinterpret_cast<const std::byte*>(bytes.data())
               : nullptr;
  }
  if (found.level->is_list()) found = ItemsOf(found).value_or(Run());
  const std::optional<Run> values = DenseValues(found, true);
  if (!values || values->level->layout != Layout::kNumber ||
      values->size != extents.elements()) {
    return nullptr;
  }
  const std::byte* start = AddressOf(*values);
  const bool aligned =
      reinterpret_cast<uintptr_t>(start) % values->level->type.bytes == 0;
  return aligned ? start : nullptr;
}

}  // namespace shapeline::internal::arrow
