#include <atomic>
#include <csignal>
#include <filesystem>
#include <iostream>
#include <nlohmann/json.hpp>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "shapeline/cli/commands.h"
#include "shapeline/cli/count_of.h"
#include "shapeline/cli/held_out.h"
#include "shapeline/cli/html/pages.h"
#include "shapeline/cli/job.h"
#include "shapeline/cli/launch.h"
#include "shapeline/cli/metrics_log.h"
#include "shapeline/cli/printable.h"
#include "shapeline/cli/progress_bar.h"
#include "shapeline/cli/remedies.h"
#include "shapeline/cli/run_metadata.h"
#include "shapeline/cli/understood.h"
#include "shapeline/storage/byte_source.h"
#include "shapeline/train/saved_model.h"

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

// The one that decides which model is best.
std::string WatchedMetric(const Flags& flags) {
  const std::string given = flags.minimize + flags.maximize;
  return given.empty() ? "loss" : given;
}

std::string MetricsInWords(const recipes::Metrics& metrics) {
  std::string words;
  for (const auto& [name, value] : metrics) {
    absl::StrAppendFormat(&words, "%s%s %.4f", words.empty() ? "" : ", ", name,
                          value);
  }
  return words;
}

std::string WarningLine(const std::string& warning) {
  return "warning: " + Printable(InCommandTerms(warning));
}

// A checkpoint that is resumed replaces these weights.
absl::Status LoadInitialWeights(const Flags& flags, Job& job) {
  if (flags.init_from.empty()) return absl::OkStatus();
  std::error_code ignored;
  if (!flags.out.empty() &&
      std::filesystem::exists(InOut(flags, "checkpoint.safetensors"),
                              ignored)) {
    std::cerr << WarningLine(
                     "--init-from is not used, since --out has a checkpoint")
              << '\n';
    return absl::OkStatus();
  }
  const absl::StatusOr<nn::LoadWeightsReport> report =
      job.trainer.LoadWeights(flags.init_from, {.skip = flags.init_skip});
  if (!report.ok()) return report.status();
  std::cout << "Weights from " << Printable(flags.init_from) << ":\n"
            << Printable(report->ToString(), "\n");
  return absl::OkStatus();
}

nn::FitOptions FitOptionsOf(const Flags& flags, const Job& job) {
  nn::FitOptions options = {.steps = flags.steps,
                            .epochs = flags.epochs,
                            .minutes = flags.minutes,
                            .warm_up = 0.05,
                            .cosine_decay = true,
                            .out = flags.out,
                            .save_every = flags.save_every,
                            .metadata = ToMetadata(flags, job.data.settings),
                            .stop = &stop_requested,
                            .validation = {.every = flags.validate_every,
                                           .metric = WatchedMetric(flags),
                                           .maximize = !flags.maximize.empty(),
                                           .patience = flags.patience},
                            .allow_changed_data = flags.allow_changed_data};
  if (flags.steps == 0 && flags.epochs == 0 && flags.minutes == 0) {
    if (job.recipe.default_epochs * job.train.steps() >=
        job.recipe.default_steps) {
      options.epochs = job.recipe.default_epochs;
    } else {
      options.steps = job.recipe.default_steps;
    }
  }
  return options;
}

// The trainer knows which layer or data differs, but not which flag did that.
absl::Status WithChangedFlags(const absl::Status& error,
                              const nn::FitOptions& options) {
  if (!absl::StartsWith(error.message(), "cannot resume from")) return error;
  const absl::StatusOr<nn::SavedModel> saved = nn::ReadSavedModel(options.out);
  const std::string changed =
      saved.ok() ? DescribeChangedFlags(saved->metadata, options.metadata) : "";
  if (changed.empty()) return error;
  return {error.code(), absl::StrCat(error.message(), "\n", changed)};
}

// `own` is null unless --validation names data of its own.
absl::StatusOr<nn::Progress> Fit(const Flags& flags,
                                 const nn::Communicator& world, Job& job,
                                 ValidationData* own,
                                 std::optional<MetricsLog>& log) {
  nn::FitOptions options = FitOptionsOf(flags, job);
  ProgressBar bar;
  options.warn = [&](const std::string& warning) {
    bar.Print(WarningLine(warning));
  };
  RecipeScorer scorer(flags, world, job, own ? own->data : job.data.test);
  if (flags.validate) {
    options.validation.source = own ? &own->loader : &job.test;
    options.validation.score = [&](recipes::Metrics& metrics) {
      return scorer.AddTo(metrics);
    };
    options.validation.progress = [&](const nn::Progress& now) {
      if (!now.validation) return;
      bar.Print(absl::StrFormat(
          "Validation after step %d: %s%s", now.steps,
          MetricsInWords(now.validation->metrics),
          now.best && now.best->step == now.steps ? " (best)" : ""));
      if (log) log->AddValidation(now, now.validation->metrics);
    };
  }
  options.progress = [&](const nn::Progress& progress) {
    bar.Show(progress);
    if (log) log->AddStep(progress);
  };
  HandleStopSignals(flags.out.empty() ? SIG_DFL : RequestStop);
  absl::StatusOr<nn::Progress> run = job.trainer.Fit(job.train, options);
  HandleStopSignals(SIG_DFL);
  if (!run.ok()) return WithChangedFlags(run.status(), options);
  return run;
}

// What validation has made of the run.
Facts ValidationFacts(const Flags& flags, const nn::Progress& run) {
  Facts facts;
  if (run.stopped_early) {
    facts.emplace_back(
        "Stopped early",
        absl::StrFormat("no better %s in %s", WatchedMetric(flags),
                        CountOf(flags.patience, "validation")));
  }
  if (!run.best) return facts;
  facts.emplace_back("Best model",
                     absl::StrFormat("after step %d, with %s", run.best->step,
                                     MetricsInWords(run.best->metrics)));
  facts.emplace_back("Validated on",
                     flags.data.validation.empty()
                         ? "the test data, so its metrics are slightly "
                           "optimistic; --validation names other data"
                         : WithoutSecrets(flags.data.validation));
  return facts;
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
  for (auto& fact : ValidationFacts(flags, run))
    results.push_back(std::move(fact));
  if (test != nullptr) {
    log.AddEvaluation(run, test->metrics);
    results.emplace_back("Held-out records", std::to_string(test->rows));
    for (const auto& [name, value] : test->metrics) {
      results.emplace_back("Held-out " + name, absl::StrFormat("%.4f", value));
    }
  }
  if (!log.status().ok()) return log.status();
  return WriteRunPage(InOut(flags, "report.html"), job, log,
                      WatchedMetric(flags), results);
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
  if (absl::Status loaded = LoadInitialWeights(flags, *job); !loaded.ok())
    return loaded;
  std::optional<ValidationData> own;
  if (!flags.data.validation.empty()) {
    absl::StatusOr<ValidationData> opened =
        OpenValidationData(flags, world, *job);
    if (!opened.ok()) return opened.status();
    own = *std::move(opened);
  }
  const absl::StatusOr<nn::Progress> run =
      Fit(flags, world, *job, own ? &*own : nullptr, log);
  if (!run.ok()) return WithAllBadRecords(run.status(), flags, *job);
  if (run->stopped) {
    // No rank may end the others before the page is written.
    absl::Status written = world.Agree(
        log ? WriteReport(flags, *job, *log, *run, nullptr) : absl::OkStatus());
    if (!written.ok()) return written;
    std::cerr << "Stopped after step " << run->steps << ", and saved in "
              << flags.out << ". The same command resumes from there.\n";
    std::raise(stop_signal);  // So that a calling script stops too.
  }
  const absl::StatusOr<nn::Evaluation> test =
      EvaluateTestData(flags, world, *job);
  if (!test.ok()) return WithAllBadRecords(test.status(), flags, *job);

  std::cout << '\n';
  PrintOmissions(*job, std::cout);
  for (const std::string& error :
       own ? own->loader.report().skipped : std::vector<std::string>()) {
    std::cout << "Skipped in validation: " << Printable(InCommandTerms(error))
              << '\n';
  }
  PrintStorage(*job, std::cout);
  std::cout << absl::StrFormat(
      "Trained for %s in %.1f s. Training loss: %.4f\n",
      CountOf(run->steps, "step"), run->seconds, run->loss);
  for (const auto& [heading, text] : ValidationFacts(flags, *run))
    std::cout << heading << ": " << Printable(text) << '\n';
  if (!flags.out.empty()) std::cout << "Saved in " << flags.out << '\n';
  std::cout << "On " << CountOf(test->rows, "held-out record") << ": "
            << MetricsInWords(test->metrics) << '\n';

  if (log) {
    absl::Status written = WriteReport(flags, *job, *log, *run, &*test);
    if (!written.ok()) return written;
  }
  Json result = {{"corpus", UnderstoodJson(job->data.understanding)},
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
                 {"metrics", test->metrics},
                 {"already_finished", run->already_finished},
                 {"stopped_early", run->stopped_early},
                 {"warnings", Json::array()}};
  for (const std::string& warning : run->warnings)
    result["warnings"].push_back(InCommandTerms(warning));
  if (const std::optional<nn::Validation>& best = run->best)
    result["best"] = {{"step", best->step}, {"metrics", best->metrics}};
  return result;
}

}  // namespace

absl::StatusOr<Json> Train(const Flags& flags) {
  const absl::StatusOr<nn::Communicator> world =
      flags.single_process ? nn::Communicator() : JoinRanks();
  if (!world.ok()) return world.status();
  absl::StatusOr<Json> result = TrainOn(*world, flags);
  if (absl::Status all = world->Agree(result.status()); !all.ok()) return all;
  return result;
}

}  // namespace shapeline::cli
