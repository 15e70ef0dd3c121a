#include "shapeline/pipeline/internal/load/collate.h"

#include <algorithm>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/pipeline/internal/graph/axis_access.h"
#include "shapeline/pipeline/internal/plan/layout.h"
#include "shapeline/pipeline/internal/records/record_names.h"

namespace shapeline::internal {
namespace {

absl::Status LoadField(Scratch& loading, BatchData& batch, int field,
                       int64_t row) {
  const Column& column = *batch.records->columns[field];
  const Visit& visit = batch.plan.visits[row];
  Shape extents = batch.RowExtents(field, row);
  const absl::Span<const Axis> axes = batch.RecordAxes(field);
  if (std::ranges::any_of(axes, AxisAccess::IsDeferred)) {
    SL_ASSIGN_OR_RETURN(const Shape loaded, column.Extents(loading, visit));
    for (int axis = 0; axis < extents.rank(); ++axis) {
      if (!AxisAccess::IsDeferred(axes[axis])) continue;
      if (loaded[axis] > extents[axis]) {
        return BadData(batch.spec->fields[field], " has the extents ", loaded,
                       ", but was planned for at most ", extents);
      }
      extents[axis] = loaded[axis];
    }
    batch.SetRowExtents(field, row, extents);
  }
  const MutableTensorRef out = batch.fields[field].values.ref().row(row);
  if (extents != out.shape) {
    Clear(IsDenseCorner(extents, out.shape)
              ? Rows(out, extents[0], out.shape[0])
              : out);
  }
  return column.Fill(loading, visit, Window::Corner(extents), out);
}

}  // namespace

void Allocate(BatchData& batch) {
  for (size_t i = 0; i < batch.fields.size(); ++i) {
    batch.fields[i].values.Reset(batch.spec->fields[i].dtype,
                                 batch.fields[i].shape);
  }
}

void LoadRow(Scratch& loading, BatchData& batch, int64_t row) {
  const absl::Status status = Guard([&] {
    for (int field = 0; field < std::ssize(batch.fields); ++field) {
      SL_RETURN_IF_ERROR(LoadField(loading, batch, field, row));
    }
    return absl::OkStatus();
  });
  if (status.ok()) return;
  absl::Status named = WithRecord(status, "", [&] {
    return NameRecord(batch.records->keys, batch.records->columns, loading,
                      batch.plan.visits[row]);
  });
  const std::lock_guard lock(batch.errors_mutex);
  batch.errors.emplace(row, std::move(named));
}

absl::Status LoadOneField(Scratch& loading, BatchData& batch, int field,
                          const BadRecords& bad_records) {
  FieldData& data = batch.fields[field];
  data.values = Tensor(batch.spec->fields[field].dtype, data.shape);
  for (int64_t row = 0; row < batch.plan.rows; ++row) {
    if (batch.weights[row] == 0) continue;
    absl::Status loaded =
        Guard([&] { return LoadField(loading, batch, field, row); });
    if (loaded.ok()) continue;
    if (bad_records.IsFatal(loaded)) return loaded;
    batch.weights[row] = 0;
  }
  return absl::OkStatus();
}

bool AddFiller(BatchData& batch, bool with_values) {
  RowPlan& plan = batch.plan;
  const int64_t loaded = std::ssize(plan.visits);
  int64_t valid = 0;
  while (batch.errors.contains(valid)) ++valid;
  if (valid == loaded) return false;
  plan.visits.resize(plan.rows);
  for (int64_t row = batch.errors.empty() ? loaded : 0; row < plan.rows;
       ++row) {
    if (row < loaded && !batch.errors.contains(row)) continue;
    batch.weights[row] = 0;
    plan.resets[row] = 1;
    plan.visits[row] = plan.visits[valid];
    for (int field = 0; field < std::ssize(batch.fields); ++field) {
      batch.SetRowExtents(field, row, batch.RowExtents(field, valid));
      if (!with_values) continue;
      const MutableTensorRef values = batch.fields[field].values.ref();
      Copy(values.row(valid), values.row(row));
    }
  }
  return true;
}

absl::Status BorrowFiller(const EpochPlan& plan, int64_t consumed,
                          Scratch& planning, Scratch& loading, BatchData& batch,
                          const BadRecords& bad_records) {
  BatchData totals;
  totals.step_rows = batch.step_rows;
  for (const FieldData& field : batch.fields) {
    totals.fields.emplace_back().step_tokens = field.step_tokens;
  }
  const RowPlan original = batch.plan;
  for (int64_t tried = 0; tried < plan.schedule().size(); ++tried) {
    plan.PlanRows(planning, (consumed + tried) % plan.schedule().size(), batch);
    const std::vector<Visit> candidates = batch.plan.visits;
    for (const Visit& visit : candidates) {
      if (loading.cancelled()) return absl::CancelledError();
      batch.plan.visits = {visit};
      batch.plan.real_rows = 0;
      batch.plan.resets.clear();
      batch.plan.first_lane = original.first_lane;
      if (plan.lanes()) batch.plan.rows = original.rows;
      LayOut(planning, batch);
      Allocate(batch);
      LoadRow(loading, batch, 0);
      if (!batch.errors.empty() &&
          bad_records.IsFatal(batch.errors.begin()->second)) {
        return batch.errors.begin()->second;
      }
      if (!AddFiller(batch, true)) continue;
      batch.step_rows = totals.step_rows;
      for (size_t i = 0; i < batch.fields.size(); ++i) {
        batch.fields[i].step_tokens = totals.fields[i].step_tokens;
      }
      return absl::OkStatus();
    }
  }
  return BadData("every record of the epoch is bad");
}

}  // namespace shapeline::internal
