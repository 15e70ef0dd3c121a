#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "shapeline/cli/commands.h"
#include "shapeline/cli/epoch_summary.h"
#include "shapeline/cli/html/pages.h"
#include "shapeline/cli/job.h"
#include "shapeline/cli/understood.h"

namespace shapeline::cli {
namespace {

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

  const Facts plan = {
      {"Records", absl::StrFormat("%d to train on, %d held out", train->records,
                                  test->records)},
      {"Steps", absl::StrFormat("%d in the first epoch", job->train.steps())},
      {"Padding", absl::StrFormat("%.1f%% of the values", 100 * padding)},
      {"Parameters", std::to_string(job->model.parameters())},
      {"Peak memory",
       absl::StrFormat("%.1f MiB on %s, for the model and its largest step",
                       Mebibytes(*peak), job->device.name())},
      {"Data",
       absl::StrFormat("%.1f MiB in the largest batch, %.1f MiB in all records",
                       Mebibytes(train->largest_batch_bytes),
                       Mebibytes(train->record_bytes))}};

  PrintGraphs(*job, std::cout);
  PrintOmissions(*job, std::cout);
  PrintStorage(*job, std::cout);
  std::cout << "Plan\n";
  for (const auto& [name, value] : plan) {
    std::cout << absl::StrFormat("  %-12s %s\n", name, value);
  }
  if (!flags.html.empty()) {
    absl::Status written = WriteExplanationPage(flags.html, *job, *train, plan);
    if (!written.ok()) return written;
    std::cout << "\nWrote " << flags.html << '\n';
  }

  return Json{{"corpus", UnderstoodJson(job->data.understanding)},
              {"train_records", train->records},
              {"test_records", test->records},
              {"steps", job->train.steps()},
              {"padding", padding},
              {"parameters", job->model.parameters()},
              {"device", job->device.name()},
              {"peak_bytes", *peak},
              {"largest_batch_bytes", train->largest_batch_bytes},
              {"record_bytes", train->record_bytes},
              {"storage", StorageJson(*job)}};
}

}  // namespace shapeline::cli
