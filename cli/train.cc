#include <iostream>
#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "shapeline/cli/commands.h"
#include "shapeline/cli/job.h"
#include "shapeline/cli/progress_bar.h"

namespace shapeline::cli {
namespace {

absl::StatusOr<nn::Progress> Fit(const Flags& flags, Job& job) {
  nn::FitOptions options = job.recipe.fit;
  options.steps = flags.steps;
  options.epochs = flags.epochs;
  options.minutes = flags.minutes;
  options.out = flags.out;
  options.save_every = flags.save_every;
  if (flags.steps == 0 && flags.epochs == 0 && flags.minutes == 0) {
    if (job.recipe.default_epochs * job.train.steps() >=
        job.recipe.default_steps) {
      options.epochs = job.recipe.default_epochs;
    } else {
      options.steps = job.recipe.default_steps;
    }
  }
  ProgressBar bar;
  options.progress = [&](const nn::Progress& progress) { bar.Show(progress); };
  return job.trainer.Fit(job.train, options);
}

}  // namespace

absl::StatusOr<Json> Train(const Flags& flags) {
  absl::StatusOr<Job> job = OpenJob(flags);
  if (!job.ok()) return job.status();
  PrintGraphs(*job, std::cout);
  std::cout << "Training " << job->model.parameters() << " parameters on "
            << job->device.name()
            << "; steps in an epoch: " << job->train.steps() << '\n'
            << std::flush;

  const absl::StatusOr<nn::Progress> run = Fit(flags, *job);
  if (!run.ok()) return run.status();
  const absl::StatusOr<nn::Evaluation> test = job->trainer.Evaluate(job->test);
  if (!test.ok()) return test.status();

  std::cout << '\n';
  PrintReports(*job, std::cout);
  std::cout << absl::StrFormat("Trained for %d steps in %.1f s, to loss %.4f\n",
                               run->steps, run->seconds, run->loss);
  if (!flags.out.empty()) std::cout << "Saved in " << flags.out << '\n';
  std::cout << absl::StrFormat("On %d held-out records: loss %.4f", test->rows,
                               test->loss);
  for (const auto& [name, value] : test->metrics) {
    std::cout << absl::StrFormat(", %s %.4f", name, value);
  }
  std::cout << '\n';

  return Json{{"steps", run->steps},
              {"epochs", run->epochs},
              {"seconds", run->seconds},
              {"device", job->device.name()},
              {"train_loss", run->loss},
              {"test_loss", test->loss},
              {"test_records", test->rows},
              {"skipped", job->train.report().skipped.size() +
                              job->test.report().skipped.size()},
              {"metrics", test->metrics}};
}

}  // namespace shapeline::cli
