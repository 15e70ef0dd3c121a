#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "shapeline/pipeline/internal/records/records.h"
#include "shapeline/pipeline/loader_state.h"
#include "shapeline/pipeline/spec.h"

namespace shapeline::internal {

struct FieldData {
  Shape shape;  // Rows first, also where the spec has no row axis.
  std::vector<int64_t> lengths;  // For each axis of a record, for each row.
  Tensor values;
};

class EpochPlan;

// Of real rows, and for each field of their lengths.
struct Totals {
  int64_t rows = 0;
  std::vector<int64_t> tokens = {};
};

// What a Batch is a handle to. Its vectors keep their memory when it is reused.
struct BatchData {
  std::shared_ptr<const Spec> public_spec;
  // That, followed by the fields that only MapBatch stages see.
  std::shared_ptr<const Spec> spec;
  std::shared_ptr<const Records> records;
  std::shared_ptr<EpochContext> epoch;

  int64_t epoch_number = 0;
  int64_t index = 0;  // In the epoch's schedule.
  RowPlan plan;
  std::vector<FieldData> fields;
  std::vector<float> weights;
  int64_t trimmed_values = 0;
  LoaderState state;

  // With several ranks: the step that it is a part of.
  std::shared_ptr<const EpochPlan> step_plan;
  int64_t step_consumed = 0;

  mutable std::mutex mutex;  // For these two.
  mutable std::optional<Totals> other_ranks;
  std::map<int64_t, absl::Status> errors;  // By visit.

  std::string KeyOf(int64_t visit) const {
    return records->keys(plan.visits[visit].id).ToString();
  }

  // A field's axes, without the row axis.
  absl::Span<const Axis> RecordAxes(int field) const {
    return absl::MakeSpan(spec->fields[field].axes)
        .subspan(spec->batched ? 1 : 0);
  }
  bool HasLengths(int field) const;

  // The true extents of one row.
  Shape RowExtents(int field, int64_t row) const {
    const FieldData& data = fields[field];
    Shape extents;
    for (int axis = 0; axis + 1 < data.shape.rank(); ++axis) {
      extents.push_back(data.lengths[axis * plan.rows + row]);
    }
    return extents;
  }
  void SetRowExtents(int field, int64_t row, const Shape& extents) {
    for (int axis = 0; axis < extents.rank(); ++axis) {
      fields[field].lengths[axis * plan.rows + row] = extents[axis];
    }
  }

  // Where a row's values lie among its padding.
  Window RowWindow(int field, int64_t row) const;

  // The rows of weight 1, and the sum of their Lengths.
  int64_t RealRows() const;
  int64_t RealTokens(int field) const;

  // The lengths that BatchLayout::lengths gives for a field.
  absl::Span<const int64_t> Lengths(int field) const;
  absl::Span<const int64_t> Lengths(int field, int record_axis) const {
    return absl::MakeSpan(fields[field].lengths)
        .subspan(record_axis * plan.rows, plan.rows);
  }

  int64_t bytes() const;
};

}  // namespace shapeline::internal
