#include "shapeline/cli/job.h"

#include <algorithm>
#include <sstream>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "shapeline/cli/choose_device.h"
#include "shapeline/cli/progress_bar.h"

namespace shapeline::cli {
namespace {

void PrintSection(const std::string& title, const std::string& text,
                  std::ostream& out) {
  out << title << '\n';
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    out << "  " << line << '\n';
  }
  out << '\n';
}

std::vector<std::string> OmissionsIn(const Report& report) {
  std::vector<std::string> lines;
  lines.reserve(report.counts.size() + report.skipped.size());
  for (const auto& [stage, what, count] : report.counts) {
    lines.push_back(absl::StrFormat("%d %s, by %s", count, what, stage));
  }
  for (const std::string& warning : report.warnings) {
    lines.push_back("warning: " + warning);
  }
  for (const std::string& error : report.skipped) {
    lines.push_back("skipped: " + error);
  }
  return lines;
}

}  // namespace

recipes::Recipe RecipeOf(const Flags& flags) {
  const std::vector<recipes::Recipe> all = recipes::AllRecipes();
  return *std::ranges::find(all, flags.recipe, &recipes::Recipe::name);
}

absl::StatusOr<Job> OpenJob(const Flags& flags, const nn::Communicator& world) {
  recipes::Recipe recipe = RecipeOf(flags);
  ProgressBar bar;
  recipes::DataOptions shown = flags.data;
  if (world.rank() == 0) {
    shown.loader.progress = [&](const OpenProgress& now) { bar.Show(now); };
  }
  LoaderOptions share = shown.loader;
  share.rank = world.rank();
  share.ranks = world.ranks();
  LoaderOptions options = share;
  absl::StatusOr<nn::Device> device = ChooseDevice(flags);
  if (!device.ok()) return device.status();
  absl::StatusOr<recipes::Data> data = recipe.make_data(shown);
  if (!data.ok()) return data.status();

  // --skip-bad is one allowance for both loaders and the trainer.
  absl::StatusOr<Loader> train = data->train.Open(options);
  if (!train.ok()) return train.status();
  options.skip_bad -= std::ssize(train->report().skipped);
  absl::StatusOr<Loader> test = data->test.Open(options);
  if (!test.ok()) return test.status();
  options.skip_bad -= std::ssize(test->report().skipped);
  std::map<std::string, Loader> controls;
  for (const auto& [name, dataset] : data->controls) {
    absl::StatusOr<Loader> control = dataset.Open(share);
    if (!control.ok()) return control.status();
    controls.emplace(name, *std::move(control));
  }

  nn::Model model = recipe.make_model(train->spec(), data->settings);
  recipe.trainer.seed = options.seed;
  recipe.trainer.memory_limit = flags.memory_limit;
  recipe.trainer.skip_bad = options.skip_bad;
  recipe.trainer.communicator = world;
  absl::StatusOr<nn::Trainer> trainer =
      nn::Trainer::Create(model, *device, *train, recipe.trainer);
  if (!trainer.ok()) return trainer.status();
  if (absl::Status fits = trainer->Check(*test, {.training = false});
      !fits.ok())
    return fits;
  return Job{std::move(recipe),  *std::move(data),    *std::move(train),
             *std::move(test),   std::move(controls), std::move(model),
             *std::move(device), *std::move(trainer)};
}

void PrintGraphs(const Job& job, std::ostream& out) {
  PrintSection("Data", job.data.train.Explain(), out);
  PrintSection("Model", job.model.Explain(), out);
}

std::vector<std::pair<std::string, std::vector<std::string>>> Omissions(
    const Job& job) {
  Report unfit;
  unfit.skipped = job.trainer.skipped();
  std::vector<std::pair<std::string, std::vector<std::string>>> all = {
      {"Training data", OmissionsIn(job.train.report())},
      {"Test data", OmissionsIn(job.test.report())},
      {"Unfit for the model", OmissionsIn(unfit)}};
  std::erase_if(all, [](const auto& part) { return part.second.empty(); });
  return all;
}

void PrintOmissions(const Job& job, std::ostream& out) {
  for (const auto& [title, lines] : Omissions(job)) {
    PrintSection(title, absl::StrJoin(lines, "\n"), out);
  }
}

}  // namespace shapeline::cli
