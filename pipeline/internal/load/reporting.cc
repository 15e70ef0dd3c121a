#include "shapeline/pipeline/internal/load/reporting.h"

#include <string>

#include "shapeline/pipeline/internal/plan/generated_column.h"

namespace shapeline::internal {

void AddToReport(const BatchData& batch, Report& report) {
  const int64_t rows = batch.RealRows();
  ++report.batches;
  report.rows += rows;
  report.filler_rows += batch.plan.rows - rows;
  for (int field = 0; field < std::ssize(batch.fields); ++field) {
    if (!batch.HasLengths(field) || IsGenerated(*batch.records->columns[field]))
      continue;
    const int64_t padded = batch.fields[field].shape.WithoutFirst().elements();
    for (int64_t row = 0; row < batch.plan.rows; ++row) {
      if (batch.weights[row] == 0) continue;
      const int64_t values = batch.RowExtents(field, row).elements();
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
