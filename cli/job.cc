#include "shapeline/cli/job.h"

#include <algorithm>
#include <sstream>
#include <utility>
#include <vector>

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

absl::StatusOr<Job> OpenJob(const Flags& flags) {
  const std::vector<recipes::Recipe> all = recipes::AllRecipes();
  recipes::Recipe recipe =
      *std::ranges::find(all, flags.recipe, &recipes::Recipe::name);
  LoaderOptions options = flags.data.loader;
  recipe.trainer.seed = options.seed;

  absl::StatusOr<nn::Device> device =
      nn::CpuDevice({.threads = options.threads});
  if (!device.ok()) return device.status();
  absl::StatusOr<recipes::Data> data = recipe.make_data(flags.data);
  if (!data.ok()) return data.status();

  absl::StatusOr<Loader> train = data->train.Open(options);
  if (!train.ok()) return train.status();
  // --skip-bad is one allowance for both.
  options.skip_bad -= std::ssize(train->report().skipped);
  absl::StatusOr<Loader> test = data->test.Open(options);
  if (!test.ok()) return test.status();

  nn::Model model = recipe.make_model(train->spec());
  absl::StatusOr<nn::Trainer> trainer =
      nn::Trainer::Create(model, *device, recipe.trainer);
  if (!trainer.ok()) return trainer.status();
  return Job{std::move(recipe),  *std::move(data), *std::move(train),
             *std::move(test),   std::move(model), *std::move(device),
             *std::move(trainer)};
}

void PrintGraphs(const Job& job, std::ostream& out) {
  PrintSection("Data", job.data.train.Explain(), out);
  PrintSection("Model", job.model.Explain(), out);
}

void PrintReports(const Job& job, std::ostream& out) {
  PrintReport("Training data", job.train.report(), out);
  PrintReport("Test data", job.test.report(), out);
}

}  // namespace shapeline::cli
