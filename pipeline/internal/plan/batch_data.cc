#include "shapeline/pipeline/internal/plan/batch_data.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace shapeline::internal {

bool BatchData::HasLengths(int field) const {
  return std::ranges::any_of(RecordAxes(field), &Axis::has_lengths);
}

int64_t BatchData::RealRows() const {
  // Comparing the bits, unlike the floats, is vectorised.
  return std::ranges::count_if(weights, [](float weight) {
    return std::bit_cast<uint32_t>(weight) != 0;
  });
}

absl::Span<const int64_t> BatchData::Lengths(int field) const {
  const absl::Span<const Axis> axes = RecordAxes(field);
  const Axis* first = std::ranges::find_if(axes, &Axis::has_lengths);
  return Lengths(field, first == axes.end() ? 0 : first - axes.begin());
}

int64_t BatchData::RealTokens(int field) const {
  const absl::Span<const int64_t> lengths = Lengths(field);
  if (RealRows() == plan.rows)
    return std::reduce(lengths.begin(), lengths.end());
  int64_t tokens = 0;
  for (int64_t row = 0; row < plan.rows; ++row) {
    if (weights[row] != 0) tokens += lengths[row];
  }
  return tokens;
}

Window BatchData::RowWindow(int field, int64_t row) const {
  Window window = Window::Corner(RowExtents(field, row));
  for (int axis = 0; spec->pad_left && axis < window.extents.rank(); ++axis) {
    window.origin[axis] = fields[field].shape[axis + 1] - window.extents[axis];
  }
  return window;
}

int64_t BatchData::bytes() const {
  int64_t total = 0;
  for (size_t i = 0; i < fields.size(); ++i) {
    total += fields[i].shape.elements() * ElementBytes(spec->fields[i].dtype);
  }
  return total;
}

}  // namespace shapeline::internal
