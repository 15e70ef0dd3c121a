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

void BatchData::AddTotalsTo(BatchData& step) const {
  const int64_t real_rows = RealRows();
  step.step_rows += real_rows;
  for (int field = 0; field < std::ssize(fields); ++field) {
    const absl::Span<const int64_t> lengths = Lengths(field);
    int64_t tokens = std::reduce(lengths.begin(), lengths.end());
    for (int64_t row = 0; real_rows < plan.rows && row < plan.rows; ++row) {
      if (weights[row] == 0) tokens -= lengths[row];
    }
    step.fields[field].step_tokens += tokens;
  }
}

int64_t BatchData::bytes() const {
  int64_t total = 0;
  for (size_t i = 0; i < fields.size(); ++i) {
    total += fields[i].shape.elements() * ElementBytes(spec->fields[i].dtype);
  }
  return total;
}

}  // namespace shapeline::internal
