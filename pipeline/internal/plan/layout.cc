#include "shapeline/pipeline/internal/plan/layout.h"

#include <algorithm>

#include "shapeline/pipeline/internal/graph/axis_access.h"

namespace shapeline::internal {
namespace {

void LayOutField(Scratch& planning, BatchData& batch, int field) {
  const RowPlan& plan = batch.plan;
  const absl::Span<const Axis> axes = batch.RecordAxes(field);
  FieldData& data = batch.fields[field];
  data.shape = {plan.rows};
  data.lengths.assign(std::max<size_t>(axes.size(), 1) * plan.rows, 1);
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    data.shape.push_back(axes[axis].fixed() ? axes[axis].max() : 0);
    std::fill_n(&data.lengths[axis * plan.rows], plan.rows,
                data.shape[axis + 1]);
  }
  if (!batch.HasLengths(field)) return;

  for (int64_t row = 0; row < std::ssize(plan.visits); ++row) {
    const absl::StatusOr<Shape> extents =
        batch.records->columns[field]->Extents(planning, plan.visits[row]);
    if (!extents.ok()) {
      batch.errors.emplace(row, extents.status());
      continue;
    }
    batch.SetRowExtents(field, row, *extents);
    for (int axis = 0; axis < extents->rank(); ++axis) {
      data.shape[axis + 1] = std::max(data.shape[axis + 1], (*extents)[axis]);
    }
  }
  for (const ForcedLength& forced : plan.forced) {
    for (int axis = 0; axis < std::ssize(axes); ++axis) {
      if (AxisAccess::Variable(axes[axis]) != forced.variable) continue;
      const int64_t padded = forced.length * AxisAccess::Multiple(axes[axis]);
      if (!axes[axis].fixed()) data.shape[axis + 1] = padded;
      for (int64_t row = 0; row < std::ssize(plan.visits); ++row) {
        Shape extents = batch.RowExtents(field, row);
        const int64_t whole = extents.elements();
        extents[axis] = std::min(extents[axis], padded);
        if (row < plan.real_rows)
          batch.trimmed_values += whole - extents.elements();
        batch.SetRowExtents(field, row, extents);
      }
    }
  }
}

}  // namespace

void LayOut(Scratch& planning, BatchData& batch) {
  batch.errors.clear();
  batch.step_rows = batch.trimmed_values = 0;
  batch.weights.assign(batch.plan.rows, 0);
  std::fill_n(batch.weights.begin(), batch.plan.real_rows, 1.0F);
  batch.plan.resets.resize(batch.plan.rows, 1);
  batch.fields.resize(batch.spec->fields.size());
  for (int field = 0; field < std::ssize(batch.fields); ++field) {
    batch.fields[field].step_tokens = 0;
    LayOutField(planning, batch, field);
  }
}

}  // namespace shapeline::internal
