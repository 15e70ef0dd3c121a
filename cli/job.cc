#include "shapeline/cli/job.h"

#include <algorithm>
#include <sstream>
#include <utility>
#include <vector>

#include "shapeline/cli/choose_device.h"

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

void PrintReport(const std::string& title, const Report& report,
                 std::ostream& out) {
  std::ostringstream text;
  for (const auto& [stage, what, count] : report.counts) {
    text << count << ' ' << what << ", by " << stage << '\n';
  }
  for (const std::string& error : report.skipped) {
    text << "skipped: " << error << '\n';
  }
  if (!text.view().empty()) PrintSection(title, text.str(), out);
}

}  // namespace

recipes::Recipe RecipeOf(const Flags& flags) {
  const std::vector<recipes::Recipe> all = recipes::AllRecipes();
  return *std::ranges::find(all, flags.recipe, &recipes::Recipe::name);
}

absl::StatusOr<Job> OpenJob(const Flags& flags, const nn::Communicator& world) {
  recipes::Recipe recipe = RecipeOf(flags);
  LoaderOptions share = flags.data.loader;
  share.rank = world.rank();
  share.ranks = world.ranks();
  LoaderOptions options = share;
  absl::StatusOr<nn::Device> device = ChooseDevice(flags);
  if (!device.ok()) return device.status();
  absl::StatusOr<recipes::Data> data = recipe.make_data(flags.data);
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

void PrintReports(const Job& job, std::ostream& out) {
  PrintReport("Training data", job.train.report(), out);
  PrintReport("Test data", job.test.report(), out);
  Report unfit;
  unfit.skipped = job.trainer.skipped();
  PrintReport("Unfit for the model", unfit, out);
}

}  // namespace shapeline::cli
