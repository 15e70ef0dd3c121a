#include <atomic>
#include <csignal>
#include <filesystem>
#include <iostream>
#include <nlohmann/json.hpp>
#include <optional>

#include "absl/strings/str_format.h"
#include "shapeline/cli/commands.h"
#include "shapeline/cli/count_of.h"
#include "shapeline/cli/html/pages.h"
#include "shapeline/cli/job.h"
#include "shapeline/cli/launch.h"
#include "shapeline/cli/metrics_log.h"
#include "shapeline/cli/progress_bar.h"
#include "shapeline/cli/run_metadata.h"
#include "shapeline/cli/understood.h"
#include "shapeline/storage/byte_source.h"

namespace shapeline::cli {
namespace {

std::atomic<bool> stop_requested = false;
std::atomic<int> stop_signal = SIGTERM;  // If only another rank got one.

void HandleStopSignals(void (*handler)(int)) {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, handler);
}

void RequestStop(int signal) {
  stop_signal = signal;
  stop_requested = true;
  HandleStopSignals(SIG_DFL);  // A second one ends the run at once.
}

std::string InOut(const Flags& flags, const char* name) {
  return std::filesystem::path(flags.out) / name;
}

absl::StatusOr<nn::Progress> Fit(const Flags& flags, Job& job,
                                 std::optional<MetricsLog>& log) {
  nn::FitOptions options = {
      .steps = flags.steps,
      .epochs = flags.epochs,
      .minutes = flags.minutes,
      .warm_up = 0.05,
      .cosine_decay = true,
      .out = flags.out,
      .save_every = flags.save_every,
      .metadata = ToMetadata(job.recipe, job.data.settings),
      .stop = &stop_requested};
  if (flags.steps == 0 && flags.epochs == 0 && flags.minutes == 0) {
    if (job.recipe.default_epochs * job.train.steps() >=
        job.recipe.default_steps) {
      options.epochs = job.recipe.default_epochs;
    } else {
      options.steps = job.recipe.default_steps;
    }
  }
  ProgressBar bar;
  options.progress = [&](const nn::Progress& progress) {
    bar.Show(progress);
    if (log) log->AddStep(progress);
  };
  HandleStopSignals(flags.out.empty() ? SIG_DFL : RequestStop);
  absl::StatusOr<nn::Progress> run = job.trainer.Fit(job.train, options);
  HandleStopSignals(SIG_DFL);
  return run;
}

// A recipe's own metrics are no sums, so one rank takes them on all records.
absl::Status Score(const Flags& flags, Job& job, recipes::Metrics& metrics) {
  if (job.recipe.score == nullptr) return absl::OkStatus();
  absl::StatusOr<Loader> whole = job.data.test.Open(flags.data.loader);
  if (!whole.ok()) return whole.status();
  return job.recipe.score(
      {job.train.spec(), job.data.settings, job.model, job.trainer}, *whole,
      metrics);
}

absl::StatusOr<nn::Evaluation> Evaluate(const Flags& flags,
                                        const nn::Communicator& world,
                                        Job& job) {
  absl::StatusOr<nn::Evaluation> test = job.trainer.Evaluate(job.test);
  if (!test.ok()) return test;
  test->metrics["loss"] = test->loss;
  if (world.rank() == 0) {
    absl::Status scored = Score(flags, job, test->metrics);
    if (!scored.ok()) return scored;
  }
  for (auto& [name, loader] : job.controls) {
    absl::StatusOr<nn::Evaluation> control = job.trainer.Evaluate(loader);
    if (!control.ok()) return control;
    for (const auto& [metric, value] : control->metrics) {
      test->metrics[absl::StrFormat("%s_%s", name, metric)] = value;
    }
  }
  return test;
}

// Completes metrics.jsonl and report.html. A run that was stopped has no test.
absl::Status WriteReport(const Flags& flags, const Job& job, MetricsLog& log,
                         const nn::Progress& run, const nn::Evaluation* test) {
  Facts results = {
      {"Data", WithoutSecrets(flags.data.data)},
      {"Trained", absl::StrFormat("%s and %s in %.1f s on %s%s",
                                  CountOf(run.steps, "step"),
                                  CountOf(run.epochs, "whole epoch"),
                                  run.seconds, job.device.name(),
                                  run.stopped ? ", and then stopped" : "")},
      {"Training loss", absl::StrFormat("%.4f", run.loss)}};
  if (test != nullptr) {
    log.AddEvaluation(run, test->metrics);
    results.emplace_back("Held-out records", std::to_string(test->rows));
    for (const auto& [name, value] : test->metrics) {
      results.emplace_back("Held-out " + name, absl::StrFormat("%.4f", value));
    }
  }
  if (!log.status().ok()) return log.status();
  return WriteRunPage(InOut(flags, "report.html"), job, log.steps(), results);
}

absl::StatusOr<Json> TrainOn(const nn::Communicator& world,
                             const Flags& flags) {
  absl::StatusOr<Job> job = OpenJob(flags, world);
  if (!job.ok()) return job.status();
  PrintGraphs(*job, std::cout);
  std::cout << "Training " << CountOf(job->model.parameters(), "parameter")
            << " on " << job->device.name()
            << (world.ranks() > 1
                    ? absl::StrFormat(" in %d ranks", world.ranks())
                    : "")
            << "; steps in an epoch: " << job->train.steps() << '\n'
            << std::flush;

  std::optional<MetricsLog> log;
  if (!flags.out.empty() && world.rank() == 0) {
    absl::StatusOr<MetricsLog> opened =
        MetricsLog::Open(InOut(flags, "metrics.jsonl"));
    if (!opened.ok()) return opened.status();
    log = *std::move(opened);
  }
  const absl::StatusOr<nn::Progress> run = Fit(flags, *job, log);
  if (!run.ok()) return WithAllBadRecords(run.status(), flags, *job);
  if (run->stopped) {
    // No rank may end the others before the page is written.
    absl::Status written = world.Agree(
        log ? WriteReport(flags, *job, *log, *run, nullptr) : absl::OkStatus());
    if (!written.ok()) return written;
    std::cerr << "Stopped after step " << run->steps << ", and saved in "
              << flags.out << ". The same command goes on from there.\n";
    std::raise(stop_signal);  // So that a calling script stops too.
  }
  const absl::StatusOr<nn::Evaluation> test = Evaluate(flags, world, *job);
  if (!test.ok()) return WithAllBadRecords(test.status(), flags, *job);

  std::cout << '\n';
  PrintOmissions(*job, std::cout);
  PrintStorage(*job, std::cout);
  std::cout << absl::StrFormat("Trained for %s in %.1f s, to loss %.4f\n",
                               CountOf(run->steps, "step"), run->seconds,
                               run->loss);
  if (!flags.out.empty()) std::cout << "Saved in " << flags.out << '\n';
  std::cout << "On " << CountOf(test->rows, "held-out record") << ':';
  for (const char* comma = ""; const auto& [name, value] : test->metrics) {
    std::cout << absl::StrFormat("%s %s %.4f", std::exchange(comma, ","), name,
                                 value);
  }
  std::cout << '\n';

  if (log) {
    absl::Status written = WriteReport(flags, *job, *log, *run, &*test);
    if (!written.ok()) return written;
  }
  return Json{{"corpus", UnderstoodJson(job->data.understanding)},
              {"steps", run->steps},
              {"epochs", run->epochs},
              {"seconds", run->seconds},
              {"device", job->device.name()},
              {"ranks", world.ranks()},
              {"train_loss", run->loss},
              {"test_records", test->rows},
              {"skipped", Skipped(*job).size()},
              {"peak_bytes", job->device.peak_bytes()},
              {"storage", StorageJson(*job)},
              {"metrics", test->metrics}};
}

}  // namespace

absl::StatusOr<Json> Train(const Flags& flags) {
  const absl::StatusOr<nn::Communicator> world = JoinRanks();
  if (!world.ok()) return world.status();
  absl::StatusOr<Json> result = TrainOn(*world, flags);
  if (absl::Status all = world->Agree(result.status()); !all.ok()) return all;
  return result;
}

}  // namespace shapeline::cli
