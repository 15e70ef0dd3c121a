// What one row holds in one column, as a tensor.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "shapeline/io/internal/arrow/arrow_arrays.h"
#include "shapeline/io/internal/arrow/arrow_fields.h"
#include "shapeline/pipeline/internal/interface/sources.h"

namespace shapeline::internal::arrow {

struct CellShape {
  // Along a variable axis, that of the longest list.
  Shape extents;
  bool has_null = false;
  bool padded = false;
  // Of all its strings together.
  int64_t text_bytes = 0;
};

// Reads offsets and validity, but no values. It fails where the lengths do not
// fit the field.
absl::StatusOr<CellShape> MeasureCell(const Field& field, const Run& cell);

// As Column::Fill, for a cell that has been measured. Nulls and what short
// lists lack become zeros.
absl::Status FillCell(const Field& field, const Run& cell, const Window& window,
                      const MutableTensorRef& out);

// The cell's values in Arrow's own memory. Null unless they lie there as the
// tensor would have them.
const std::byte* FindCellInPlace(const Field& field, const Run& cell,
                                 const Shape& extents);

}  // namespace shapeline::internal::arrow
