#include "shapeline/pipeline/internal/load/collate.h"

#include <algorithm>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/pipeline/internal/graph/axis_access.h"
#include "shapeline/pipeline/internal/load/batch_maps.h"
#include "shapeline/pipeline/internal/load/packed_rows.h"
#include "shapeline/pipeline/internal/plan/layout.h"
#include "shapeline/pipeline/internal/records/record_names.h"

namespace shapeline::internal {
namespace {

std::byte* AddressOf(MutableTensorRef tensor, const Shape& indices) {
  for (const int64_t index : indices) tensor = tensor.row(index);
  return tensor.data;
}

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
  MutableTensorRef out = batch.fields[field].values.ref().row(row);
  if (extents != out.shape) {
    const Window window = batch.RowWindow(field, row);
    SetOutside(out, window, batch.spec->fields[field].pad_value.value_or(0));
    if (extents.elements() > 0) out.data = AddressOf(out, window.origin);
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

void LoadVisit(Scratch& loading, BatchData& batch, int64_t visit) {
  const absl::Status status = Guard([&] {
    for (int field = 0; field < std::ssize(batch.fields); ++field) {
      SL_RETURN_IF_ERROR(batch.plan.packed
                             ? LoadSegment(loading, batch, field, visit)
                             : LoadField(loading, batch, field, visit));
    }
    return absl::OkStatus();
  });
  if (status.ok()) return;
  absl::Status named = WithRecord(status, "", [&] {
    return NameRecord(batch.records->keys, batch.records->columns, loading,
                      batch.plan.visits[visit]);
  });
  const std::lock_guard lock(batch.mutex);
  batch.errors.emplace(visit, std::move(named));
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
  if (plan.packed) {
    if (with_values) FinishPackedRows(batch);
    return true;
  }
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

absl::Status FinishBatch(Scratch& loading, BatchData& batch) {
  SL_RETURN_IF_ERROR(RunBatchMaps(loading, batch));
  for (size_t field = 0; field < batch.public_spec->fields.size(); ++field) {
    const std::optional<double>& value = batch.spec->fields[field].pad_value;
    if (!value) continue;
    for (int64_t row = 0; row < batch.plan.rows; ++row) {
      if (batch.weights[row] == 0)
        Set(batch.fields[field].values.ref().row(row), *value);
    }
  }
  return absl::OkStatus();
}

absl::Status LoadWhole(Scratch& loading, BatchData& batch) {
  Allocate(batch);
  for (int64_t visit = 0; visit < std::ssize(batch.plan.visits); ++visit) {
    LoadVisit(loading, batch, visit);
  }
  if (!AddFiller(batch, true)) return batch.errors.begin()->second;
  return FinishBatch(loading, batch);
}

absl::Status BorrowFiller(const EpochPlan& plan, int64_t consumed,
                          Scratch& planning, Scratch& loading, BatchData& batch,
                          const BadRecords& bad_records) {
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
      LoadVisit(loading, batch, 0);
      if (!batch.errors.empty() &&
          bad_records.IsFatal(batch.errors.begin()->second)) {
        return batch.errors.begin()->second;
      }
      if (AddFiller(batch, true)) return absl::OkStatus();
    }
  }
  return WithContext("every record of the epoch is bad, such as this one",
                     batch.errors.begin()->second);
}

}  // namespace shapeline::internal
