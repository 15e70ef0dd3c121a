#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "shapeline/cli/commands.h"
#include "shapeline/cli/job.h"

namespace shapeline::cli {
namespace {

// A loader's first epoch, from its plan.
struct EpochSummary {
  int64_t records = 0;
  // Of real rows, in the fields that have lengths.
  int64_t values = 0;
  int64_t padded_values = 0;
  int64_t record_bytes = 0;
  int64_t largest_batch_bytes = 0;
};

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

absl::StatusOr<EpochSummary> Summarize(const Loader& loader) {
  EpochSummary summary;
  for (int64_t step = 0, steps = loader.steps(); step < steps; ++step) {
    const absl::StatusOr<BatchLayout> batch = loader.Plan(0, step);
    if (!batch.ok()) return batch.status();
    const int64_t records = std::ranges::count(batch->weights(), 1.0F);
    summary.records += records;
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

double Mebibytes(int64_t bytes) {
  return static_cast<double>(bytes) / (1 << 20);
}

}  // namespace

absl::StatusOr<Json> Explain(const Flags& flags) {
  absl::StatusOr<Job> job = OpenJob(flags);
  if (!job.ok()) return job.status();
  const absl::StatusOr<EpochSummary> train = Summarize(job->train);
  if (!train.ok()) return train.status();
  const absl::StatusOr<EpochSummary> test = Summarize(job->test);
  if (!test.ok()) return test.status();
  const absl::StatusOr<int64_t> peak = job->trainer.PeakBytes(job->train);
  if (!peak.ok()) return peak.status();
  const double padding =
      static_cast<double>(train->padded_values - train->values) /
      static_cast<double>(std::max<int64_t>(train->padded_values, 1));

  PrintGraphs(*job, std::cout);
  PrintReports(*job, std::cout);
  std::cout << absl::StrFormat(
      "Plan\n"
      "  Records      %d to train on, %d held out\n"
      "  Steps        %d in the first epoch\n"
      "  Padding      %.1f%% of the values\n"
      "  Parameters   %d\n"
      "  Peak memory  %.1f MiB on %s, for the model and its largest step\n"
      "  Data         %.1f MiB in the largest batch, %.1f MiB in all records\n",
      train->records, test->records, job->train.steps(), 100 * padding,
      job->model.parameters(), Mebibytes(*peak), job->device.name(),
      Mebibytes(train->largest_batch_bytes), Mebibytes(train->record_bytes));

  return Json{{"train_records", train->records},
              {"test_records", test->records},
              {"steps", job->train.steps()},
              {"padding", padding},
              {"parameters", job->model.parameters()},
              {"device", job->device.name()},
              {"peak_bytes", *peak},
              {"largest_batch_bytes", train->largest_batch_bytes},
              {"record_bytes", train->record_bytes}};
}

}  // namespace shapeline::cli
