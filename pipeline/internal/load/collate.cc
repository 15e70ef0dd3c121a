#include "shapeline/pipeline/internal/load/collate.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/pipeline/internal/graph/axis_access.h"

namespace shapeline::internal {
namespace {

absl::Span<const Axis> RecordAxes(const BatchData& batch, int field) {
  return absl::MakeSpan(batch.spec->fields[field].axes)
      .subspan(batch.spec->batched ? 1 : 0);
}

bool HasLengths(absl::Span<const Axis> axes) {
  return std::ranges::any_of(axes, &Axis::has_lengths);
}

int64_t RealRows(const BatchData& batch) {
  // Comparing the bits, unlike the floats, is vectorised.
  return std::ranges::count_if(batch.weights, [](float weight) {
    return std::bit_cast<uint32_t>(weight) != 0;
  });
}

Shape RowExtents(const BatchData& batch, int field, int64_t row) {
  const FieldData& data = batch.fields[field];
  Shape extents;
  for (int axis = 0; axis + 1 < data.shape.rank(); ++axis) {
    extents.push_back(data.lengths[axis * batch.plan.rows + row]);
  }
  return extents;
}

void SetRowExtents(BatchData& batch, int field, int64_t row,
                   const Shape& extents) {
  for (int axis = 0; axis < extents.rank(); ++axis) {
    batch.fields[field].lengths[axis * batch.plan.rows + row] = extents[axis];
  }
}

void LayOutField(Scratch& planning, BatchData& batch, int field) {
  const RowPlan& plan = batch.plan;
  const absl::Span<const Axis> axes = RecordAxes(batch, field);
  FieldData& data = batch.fields[field];
  data.shape = {plan.rows};
  data.lengths.assign(std::max<size_t>(axes.size(), 1) * plan.rows, 1);
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    data.shape.push_back(axes[axis].fixed() ? axes[axis].max() : 0);
    std::fill_n(&data.lengths[axis * plan.rows], plan.rows,
                data.shape[axis + 1]);
  }
  if (!HasLengths(axes)) return;

  for (int64_t row = 0; row < std::ssize(plan.visits); ++row) {
    const absl::StatusOr<Shape> extents =
        batch.records->columns[field]->Extents(planning, plan.visits[row]);
    if (!extents.ok()) {
      batch.faults.emplace(row, extents.status());
      continue;
    }
    SetRowExtents(batch, field, row, *extents);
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
        Shape extents = RowExtents(batch, field, row);
        const int64_t whole = extents.elements();
        extents[axis] = std::min(extents[axis], padded);
        if (row < plan.real_rows)
          batch.trimmed_values += whole - extents.elements();
        SetRowExtents(batch, field, row, extents);
      }
    }
  }
}

absl::Status LoadField(Scratch& loading, BatchData& batch, int field,
                       int64_t row) {
  const Column& column = *batch.records->columns[field];
  const Visit& visit = batch.plan.visits[row];
  Shape extents = RowExtents(batch, field, row);
  const absl::Span<const Axis> axes = RecordAxes(batch, field);
  if (std::ranges::any_of(axes, AxisAccess::Late)) {
    SL_ASSIGN_OR_RETURN(const Shape loaded, column.Extents(loading, visit));
    for (int axis = 0; axis < extents.rank(); ++axis) {
      if (!AxisAccess::Late(axes[axis])) continue;
      if (loaded[axis] > extents[axis]) {
        return BadData(batch.spec->fields[field], " has the extents ", loaded,
                       ", but was planned for at most ", extents);
      }
      extents[axis] = loaded[axis];
    }
    SetRowExtents(batch, field, row, extents);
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

absl::Span<const int64_t> BatchData::Lengths(int field) const {
  const absl::Span<const Axis> axes = RecordAxes(*this, field);
  const Axis* first = std::ranges::find_if(axes, &Axis::has_lengths);
  return Lengths(field, first == axes.end() ? 0 : first - axes.begin());
}

void BatchData::AddTotalsTo(BatchData& step) const {
  const int64_t real_rows = RealRows(*this);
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

void LayOut(Scratch& planning, BatchData& batch) {
  batch.faults.clear();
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
  absl::Status placed = Place(status, [&] {
    return NameRecord(batch.records->keys, batch.records->columns, loading,
                      batch.plan.visits[row]);
  });
  const std::lock_guard lock(batch.faults_mutex);
  batch.faults.emplace(row, std::move(placed));
}

void LoadOneField(Scratch& loading, BatchData& batch, int field) {
  FieldData& data = batch.fields[field];
  data.values = Tensor(batch.spec->fields[field].dtype, data.shape);
  for (int64_t row = 0; row < batch.plan.rows; ++row) {
    const auto load = [&] { return LoadField(loading, batch, field, row); };
    if (batch.weights[row] > 0 && !Guard(load).ok()) batch.weights[row] = 0;
  }
}

bool AddFiller(BatchData& batch, bool with_values) {
  RowPlan& plan = batch.plan;
  const int64_t loaded = std::ssize(plan.visits);
  int64_t sound = 0;
  while (batch.faults.contains(sound)) ++sound;
  if (sound == loaded) return false;
  plan.visits.resize(plan.rows);
  for (int64_t row = batch.faults.empty() ? loaded : 0; row < plan.rows;
       ++row) {
    if (row < loaded && !batch.faults.contains(row)) continue;
    batch.weights[row] = 0;
    plan.resets[row] = 1;
    plan.visits[row] = plan.visits[sound];
    for (int field = 0; field < std::ssize(batch.fields); ++field) {
      SetRowExtents(batch, field, row, RowExtents(batch, field, sound));
      if (!with_values) continue;
      const MutableTensorRef values = batch.fields[field].values.ref();
      Copy(values.row(sound), values.row(row));
    }
  }
  return true;
}

void Tally(const BatchData& batch, Report& report) {
  const int64_t rows = RealRows(batch);
  ++report.batches;
  report.rows += rows;
  report.filler_rows += batch.plan.rows - rows;
  for (int field = 0; field < std::ssize(batch.fields); ++field) {
    if (!HasLengths(RecordAxes(batch, field))) continue;
    const int64_t padded = batch.fields[field].shape.WithoutFirst().elements();
    for (int64_t row = 0; row < batch.plan.rows; ++row) {
      if (batch.weights[row] == 0) continue;
      const int64_t values = RowExtents(batch, field, row).elements();
      report.values += values;
      report.padding_values += padded - values;
    }
  }
  if (const auto& batching = batch.records->batching) {
    AddCount(report, batching->stage, "values trimmed", batch.trimmed_values);
  }
}

void AddCount(Report& report, std::string_view stage, std::string_view what,
              int64_t count) {
  if (count == 0) return;
  for (Report::Count& entry : report.counts) {
    if (entry.stage == stage && entry.what == what) {
      entry.count += count;
      return;
    }
  }
  report.counts.push_back({std::string(stage), std::string(what), count});
}

}  // namespace shapeline::internal
