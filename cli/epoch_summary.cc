#include "shapeline/cli/epoch_summary.h"

#include <algorithm>

namespace shapeline::cli {
namespace {

bool HasLengths(const FieldSpec& field) {
  return std::any_of(field.axes.begin() + 1, field.axes.end(),
                     [](const Axis& axis) { return axis.has_lengths(); });
}

// The values of the field's real rows, without padding.
int64_t RealValues(const BatchLayout& batch, const FieldSpec& field) {
  int64_t sum = 0;
  for (int64_t row = 0; row < batch.rows(); ++row) {
    int64_t values = batch.weights()[row] > 0 ? 1 : 0;
    for (int axis = 1; axis < field.rank(); ++axis) {
      values *= batch.lengths(field.name, axis)[row];
    }
    sum += values;
  }
  return sum;
}

std::vector<AxisSummary> VariableAxes(const Spec& spec) {
  std::vector<AxisSummary> summaries;
  std::vector<Axis> axes;
  for (const FieldSpec& field : spec.fields) {
    for (int index = 1; index < field.rank(); ++index) {
      const Axis& axis = field.axes[index];
      if (!axis.has_lengths()) continue;
      const auto same = std::ranges::find_if(
          axes, [&](const Axis& other) { return axis.SameAs(other); });
      if (same != axes.end()) {
        summaries[same - axes.begin()].fields += ", " + field.name;
      } else {
        axes.push_back(axis);
        summaries.push_back({axis.name(), field.name, field.name, index});
      }
    }
  }
  return summaries;
}

void TallyLengths(const BatchLayout& batch, AxisSummary& summary) {
  const int64_t padded = (*batch.shape(summary.field))[summary.axis];
  for (int64_t row = 0; row < batch.rows(); ++row) {
    if (batch.weights()[row] == 0) continue;
    const int64_t length = batch.lengths(summary.field, summary.axis)[row];
    ++summary.lengths[length].rows;
    summary.lengths[length].padding += padded - length;
  }
}

}  // namespace

absl::StatusOr<EpochSummary> Summarize(const Loader& loader) {
  EpochSummary summary;
  summary.axes = VariableAxes(loader.spec());
  for (int64_t step = 0, steps = loader.steps(); step < steps; ++step) {
    const absl::StatusOr<BatchLayout> batch = loader.Plan(0, step);
    if (!batch.ok()) return batch.status();
    const int64_t records = std::ranges::count(batch->weights(), 1.0F);
    summary.records += records;
    for (AxisSummary& axis : summary.axes) TallyLengths(*batch, axis);
    int64_t bytes = 0;
    for (const FieldSpec& field : batch->spec().fields) {
      const absl::StatusOr<Shape> shape = batch->shape(field.name);
      if (!shape.ok()) return shape.status();
      const int64_t values = RealValues(*batch, field);
      bytes += shape->elements() * ElementBytes(field.dtype);
      summary.record_bytes += values * ElementBytes(field.dtype);
      if (!HasLengths(field)) continue;
      summary.values += values;
      summary.padded_values += records * shape->WithoutFirst().elements();
    }
    summary.largest_batch_bytes = std::max(summary.largest_batch_bytes, bytes);
  }
  return summary;
}

}  // namespace shapeline::cli
