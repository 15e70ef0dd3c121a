#include <algorithm>
#include <map>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/pipeline/batch.h"
#include "shapeline/pipeline/internal/plan/batch_data.h"
#include "shapeline/pipeline/internal/records/memory_column.h"

namespace shapeline {
namespace {

using internal::Invalid;

// Fields with equal lengths and extents share their axis.
using SharedAxes = std::map<std::pair<int64_t, std::vector<int64_t>>, Axis>;

absl::Status AddField(BatchField field, SharedAxes& shared, Spec& spec,
                      internal::BatchData& batch) {
  const int64_t rows = batch.plan.rows;
  const Shape shape = field.values.shape();
  if (spec.IndexOf(field.name).ok()) return Invalid("it is given twice");
  if (shape.rank() == 0 || shape[0] != rows) {
    return Invalid("expected ", rows, " rows, but found the extents ", shape);
  }
  FieldSpec& field_spec = spec.fields.emplace_back();
  field_spec.name = field.name;
  field_spec.dtype = field.values.dtype();
  field_spec.axes.assign(shape.begin(), shape.end());
  internal::FieldData& data = batch.fields.emplace_back();
  data.shape = shape;
  for (int axis = 1; axis < std::max(shape.rank(), 2); ++axis) {
    data.lengths.resize(axis * rows, axis < shape.rank() ? shape[axis] : 1);
  }
  if (!field.lengths.empty()) {
    if (shape.rank() < 2 || std::ssize(field.lengths) != rows ||
        std::ranges::min(field.lengths) < 0 ||
        std::ranges::max(field.lengths) > shape[1]) {
      return Invalid("the lengths [", internal::Join(field.lengths, ", "),
                     "] do not fit the extents ", shape);
    }
    field_spec.axes[1] = shared
                             .try_emplace({shape[1], field.lengths},
                                          Axis::Variable("length", 0, shape[1]))
                             .first->second;
    for (int64_t row = 0; row < rows; ++row) {
      data.lengths[row] = field.lengths[row];
      internal::Clear(internal::Rows(field.values.ref().row(row),
                                     field.lengths[row], shape[1]));
    }
  }
  field_spec.range = internal::RangeOf(field.values.ref());
  data.values = std::move(field.values);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Batch> Batch::FromTensors(BatchParts parts) {
  if (parts.fields.empty() || parts.fields[0].values.shape().rank() == 0 ||
      parts.fields[0].values.shape()[0] == 0) {
    return Invalid("a batch needs a field with at least one row");
  }
  const int64_t rows = parts.fields[0].values.shape()[0];
  if (parts.weights.empty()) parts.weights.assign(rows, 1);
  if (std::ssize(parts.weights) != rows ||
      std::ranges::any_of(parts.weights,
                          [](float w) { return w != 0 && w != 1; })) {
    return Invalid("expected a weight of 0 or 1 for each of ", rows, " rows");
  }
  auto batch = std::make_shared<internal::BatchData>();
  auto spec = std::make_shared<Spec>(Spec{.batched = true});
  if (parts.resets.empty()) {
    parts.resets.assign(rows, 1);
  } else {
    spec->row_order = RowOrder::kContinuing;
  }
  if (std::ssize(parts.resets) != rows || std::ranges::max(parts.resets) > 1) {
    return Invalid("expected a reset of 0 or 1 for each of ", rows, " rows");
  }
  batch->public_spec = batch->spec = spec;
  batch->records = std::make_shared<internal::Records>();
  batch->weights = std::move(parts.weights);
  batch->plan.rows = rows;
  batch->plan.resets = std::move(parts.resets);
  for (int64_t row = 0; row < rows; ++row) batch->plan.visits.push_back({row});
  SharedAxes shared;
  for (BatchField& field : parts.fields) {
    const std::string context = "field " + internal::Quote(field.name);
    SL_RETURN_IF_ERROR(internal::WithContext(
        context, AddField(std::move(field), shared, *spec, *batch)));
  }
  return Batch(std::move(batch));
}

}  // namespace shapeline
