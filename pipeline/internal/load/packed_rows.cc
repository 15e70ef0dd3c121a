#include "shapeline/pipeline/internal/load/packed_rows.h"

#include <algorithm>

#include "shapeline/pipeline/internal/plan/generated_column.h"

namespace shapeline::internal {
namespace {

using Kind = GeneratedColumn::Kind;

bool IsOfKind(const BatchData& batch, int field, Kind kind) {
  const GeneratedColumn* column = AsGenerated(*batch.records->columns[field]);
  return column != nullptr && column->kind() == kind;
}

bool RunsAlongSteps(const BatchData& batch, int field) {
  const auto& packed = batch.spec->packed;
  return packed && batch.spec->fields[field].axes[1].SameAs(packed->steps);
}

// What a segment has of a field: some steps, or one element.
MutableTensorRef PartOf(BatchData& batch, int field,
                        const SegmentPlan& segment) {
  const MutableTensorRef row =
      batch.fields[field].values.ref().row(segment.row);
  return RunsAlongSteps(batch, field)
             ? Rows(row, segment.begin, segment.begin + segment.length)
             : row.row(segment.index);
}

}  // namespace

absl::Status LoadSegment(Scratch& loading, BatchData& batch, int field,
                         int64_t visit) {
  if (IsOfKind(batch, field, Kind::kBatchMap)) return absl::OkStatus();
  const SegmentPlan& segment = batch.plan.segments[visit];
  const MutableTensorRef out = PartOf(batch, field, segment);
  Window window = Window::Corner(out.shape);
  if (RunsAlongSteps(batch, field)) window.origin[0] = segment.offset;
  return batch.records->columns[field]->Fill(loading, batch.plan.visits[visit],
                                             window, out);
}

void FinishPackedRows(BatchData& batch) {
  const std::vector<SegmentPlan>& segments = batch.plan.segments;
  for (int field = 0; field < std::ssize(batch.fields); ++field) {
    if (IsOfKind(batch, field, Kind::kBatchMap)) continue;
    const double pad = batch.spec->fields[field].pad_value.value_or(0);
    for (int64_t row = 0; row < batch.plan.rows; ++row) {
      SetOutside(batch.fields[field].values.ref().row(row),
                 batch.RowWindow(field, row), pad);
    }
    if (IsOfKind(batch, field, Kind::kSegments)) {
      for (const SegmentPlan& segment : segments) {
        Set(PartOf(batch, field, segment),
            static_cast<double>(segment.index + 1));
      }
    }
    for (const auto& [visit, error] : batch.errors) {
      Set(PartOf(batch, field, segments[visit]), pad);
    }
  }
  std::ranges::fill(batch.weights, 0);
  for (int64_t visit = 0; visit < std::ssize(segments); ++visit) {
    if (!batch.errors.contains(visit)) batch.weights[segments[visit].row] = 1;
  }
}

}  // namespace shapeline::internal
