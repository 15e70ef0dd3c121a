#include "shapeline/pipeline/internal/plan/layout.h"

#include <algorithm>

#include "shapeline/pipeline/internal/graph/axis_access.h"
#include "shapeline/pipeline/internal/graph/padding_spec.h"
#include "shapeline/pipeline/internal/plan/generated_column.h"

namespace shapeline::internal {
namespace {

void PlaceSegments(RowPlan& plan) {
  for (size_t i = 0; i < plan.segments.size(); ++i) {
    SegmentPlan& segment = plan.segments[i];
    segment.begin = segment.index = 0;
    if (i == 0 || plan.segments[i - 1].row != segment.row) continue;
    const SegmentPlan& before = plan.segments[i - 1];
    segment.begin = before.begin + before.length;
    segment.index = before.index + 1;
  }
}

void LayOutPackedField(const PackedAxes& packed, BatchData& batch, int field) {
  const absl::Span<const Axis> axes = batch.RecordAxes(field);
  FieldData& data = batch.fields[field];
  for (int axis = 0; axis < std::ssize(axes); ++axis) {
    if (!axes[axis].has_lengths()) continue;
    const bool steps = axes[axis].SameAs(packed.steps);
    int64_t* const lengths = &data.lengths[axis * batch.plan.rows];
    std::fill_n(lengths, batch.plan.rows, 0);
    int64_t& extent = data.shape[axis + 1];
    extent = std::max<int64_t>(extent, 1);
    for (const SegmentPlan& segment : batch.plan.segments) {
      lengths[segment.row] += steps ? segment.length : 1;
      extent = std::max(extent, lengths[segment.row]);
    }
  }
}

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
  if (const auto& packed = batch.spec->packed) {
    return LayOutPackedField(*packed, batch, field);
  }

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
        if (row < plan.real_rows &&
            !IsGenerated(*batch.records->columns[field]))
          batch.trimmed_values += whole - extents.elements();
        batch.SetRowExtents(field, row, extents);
      }
    }
  }
  for (int axis = 0; axis < std::ssize(axes); ++axis) {
    if (axes[axis].fixed()) continue;
    data.shape[axis + 1] =
        RoundUp(data.shape[axis + 1], batch.spec->pad_to_multiple,
                AxisAccess::Multiple(axes[axis]));
  }
}

}  // namespace

void LayOut(Scratch& planning, BatchData& batch) {
  batch.errors.clear();
  batch.trimmed_values = 0;
  PlaceSegments(batch.plan);
  batch.weights.assign(batch.plan.rows, 0);
  std::fill_n(batch.weights.begin(), batch.plan.real_rows, 1.0F);
  batch.plan.resets.resize(batch.plan.rows, 1);
  batch.fields.resize(batch.spec->fields.size());
  for (int field = 0; field < std::ssize(batch.fields); ++field) {
    LayOutField(planning, batch, field);
  }
}

}  // namespace shapeline::internal
