#include "shapeline/cli/job.h"

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "shapeline/cli/choose_device.h"
#include "shapeline/cli/count_of.h"
#include "shapeline/cli/printable.h"
#include "shapeline/cli/progress_bar.h"
#include "shapeline/cli/remedies.h"
#include "shapeline/cli/storage_figures.h"
#include "shapeline/cli/understood.h"
#include "shapeline/recipes/layouts/listing.h"
#include "shapeline/recipes/layouts/strings.h"

namespace shapeline::cli {
namespace {

void PrintSection(const std::string& title, const std::string& text,
                  std::ostream& out) {
  out << title << '\n';
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    out << "  " << Printable(line) << '\n';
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
  for (std::string& line : lines) line = InCommandTerms(line);
  return lines;
}

// Beyond this share of bad records, the corpus was misread or is not all there.
constexpr double kNearlyAll = 0.8;

std::vector<std::string> Distinct(
    const std::vector<std::vector<std::string>>& lists) {
  std::set<std::string> seen;
  std::vector<std::string> all;
  for (const std::vector<std::string>& list : lists) {
    for (const std::string& error : list) {
      if (seen.insert(error).second) all.push_back(error);
    }
  }
  return all;
}

bool AdvisesToSkip(const absl::Status& error) {
  return std::string(error.message()).find("skip_bad (--skip-bad)") !=
         std::string::npos;
}

// `then` is the error that is left when all bad records are skipped.
absl::Status WithFailureOfTheRest(const absl::Status& error,
                                  const absl::Status& then) {
  const std::string first(WithoutAdviceToSkip(error).message());
  const std::string second(then.message());
  return absl::DataLossError(
      first.ends_with(second) ? first
                              : first + "\nWithout the bad records, " + second);
}

absl::Status TooManyBad(const std::vector<std::string>& errors,
                        const recipes::Understanding& understood) {
  const int64_t count = std::ssize(errors);
  const int64_t records = understood.train.records + understood.test.records;
  const bool hopeless =
      records > 0 &&
      static_cast<double>(count) > kNearlyAll * static_cast<double>(records);
  const int64_t shown = std::min<int64_t>(count, hopeless ? 20 : 10000);
  std::string message = CountOf(count, "bad record") + ':';
  for (int64_t i = 0; i < shown; ++i)
    absl::StrAppend(&message, "\n  ", errors[i]);
  if (shown < count)
    absl::StrAppend(&message, "\n  and ", count - shown, " more");
  const char* const them = count == 1 ? "it" : "them";
  return absl::DataLossError(
      hopeless ? message + "\nThat is most of the corpus, so fix the cause."
               : absl::StrCat(message, "\nFix ", them, ", or use --skip-bad ",
                              count, " to go on without ", them, "."));
}

// `options` has the rank, and the allowance for bad records.
absl::StatusOr<Job> OpenLoaders(const Flags& flags, const recipes::Data& data,
                                const nn::Device& device,
                                const LoaderOptions& options,
                                const nn::Communicator& world) {
  absl::StatusOr<Loader> train = data.train.Open(options);
  if (!train.ok()) return train.status();
  absl::StatusOr<Loader> test = data.test.Open(options);
  if (!test.ok()) return test.status();
  std::map<std::string, Loader> controls;
  for (const auto& [name, dataset] : data.controls) {
    absl::StatusOr<Loader> control = dataset.Open(options);
    if (!control.ok()) return control.status();
    controls.emplace(name, *std::move(control));
  }
  const int64_t skipped =
      std::ssize(Distinct({train->report().skipped, test->report().skipped}));

  recipes::Recipe recipe = RecipeOf(flags);
  nn::Model model = recipe.make_model(train->spec(), data.settings);
  recipe.trainer.seed = options.seed;
  recipe.trainer.memory_limit = flags.memory_limit;
  recipe.trainer.skip_bad = std::max<int64_t>(options.skip_bad - skipped, 0);
  recipe.trainer.communicator = world;
  absl::StatusOr<nn::Trainer> trainer =
      nn::Trainer::Create(model, device, *train, recipe.trainer);
  if (!trainer.ok()) return trainer.status();
  if (absl::Status fits = trainer->Check(*test, {.training = false});
      !fits.ok())
    return fits;
  return Job{std::move(recipe),
             data,
             *std::move(train),
             *std::move(test),
             std::move(controls),
             std::move(model),
             device,
             *std::move(trainer),
             options.storage};
}

}  // namespace

recipes::Recipe RecipeOf(const Flags& flags) {
  const std::vector<recipes::Recipe> all = recipes::AllRecipes();
  recipes::Recipe recipe =
      *std::ranges::find(all, flags.recipe, &recipes::Recipe::name);
  if (flags.allow_large)
    recipe.trainer.max_magnitude = std::numeric_limits<double>::infinity();
  return recipe;
}

absl::StatusOr<Job> OpenJob(const Flags& flags, const nn::Communicator& world) {
  ProgressBar bar;
  recipes::DataOptions options = flags.data;
  if (world.rank() == 0) {
    options.loader.progress = [&](const OpenProgress& now) { bar.Show(now); };
  }
  std::error_code ignored;
  options.corpus.resuming =
      !flags.out.empty() &&
      std::filesystem::exists(
          std::filesystem::path(flags.out) / "checkpoint.safetensors", ignored);
  const absl::StatusOr<nn::Device> device = ChooseDevice(flags);
  if (!device.ok()) return device.status();
  const absl::StatusOr<recipes::Data> data = RecipeOf(flags).make_data(options);
  if (!data.ok()) return WithoutAdviceToSkip(data.status());
  PrintUnderstood(data->understanding, std::cout);

  LoaderOptions share = options.loader;
  share.rank = world.rank();
  share.ranks = world.ranks();
  absl::StatusOr<Job> job = OpenLoaders(flags, *data, *device, share, world);
  if (job.ok()) {
    // --skip-bad is one allowance for both loaders and the trainer.
    if (std::ssize(Skipped(*job)) <= share.skip_bad) return job;
    return TooManyBad(Skipped(*job), data->understanding);
  }
  if (!AdvisesToSkip(job.status())) return job;
  // Each has stopped at its own bad records. Advice that works needs them all.
  options.loader.skip_bad = recipes::kAnyNumberOfBadRecords;
  const absl::StatusOr<Job> lenient =
      OpenLoaders(flags, *data, *device, options.loader, {});
  if (lenient.ok()) return TooManyBad(Skipped(*lenient), data->understanding);
  const absl::Status test = data->test.Open(flags.data.loader).status();
  if (!AdvisesToSkip(test) || !data->train.Open(options.loader).ok() ||
      data->test.Open(options.loader).ok()) {
    return WithFailureOfTheRest(job.status(), lenient.status());
  }
  const std::string training =
      data->train.Open(flags.data.loader).ok()
          ? ""
          : absl::StrCat(WithoutAdviceToSkip(job.status()).message(), "\n");
  return absl::DataLossError(absl::StrCat(
      training, "The test data has ", WithoutAdviceToSkip(test).message(),
      "\nThat leaves none to test on, so fix it, or name other test data with "
      "--test."));
}

std::vector<std::string> Skipped(const Job& job) {
  return Distinct({job.train.report().skipped, job.test.report().skipped,
                   job.trainer.skipped()});
}

absl::Status WithAllBadRecords(const absl::Status& error, const Flags& flags,
                               const Job& job) {
  if (!AdvisesToSkip(error)) return error;
  std::cerr << "Training met a bad record. Reading all records, to list every "
               "bad one.\n";
  LoaderOptions options = flags.data.loader;
  options.skip_bad = recipes::kAnyNumberOfBadRecords;
  absl::StatusOr<Job> lenient =
      OpenLoaders(flags, job.data, job.device, options, {});
  if (!lenient.ok()) return error;
  for (Loader* loader : {&lenient->train, &lenient->test}) {
    const absl::Status read = lenient->trainer.Evaluate(*loader).status();
    if (!read.ok()) return WithFailureOfTheRest(error, read);
  }
  // A random crop may hide a bad value from this pass.
  const std::vector<std::string> all = Skipped(*lenient);
  if (std::ssize(all) <= flags.data.loader.skip_bad) return error;
  return TooManyBad(all, job.data.understanding);
}

void PrintGraphs(const Job& job, std::ostream& out) {
  PrintSection("Data", job.data.train.Explain(), out);
  PrintSection("Model", job.model.Explain(), out);
}

std::vector<std::pair<std::string, std::vector<std::string>>> Omissions(
    const Job& job) {
  Report unfit;
  unfit.skipped = job.trainer.skipped();
  const Report train = job.train.report();
  Report test = job.test.report();
  const std::set<std::string> listed(train.skipped.begin(),
                                     train.skipped.end());
  std::erase_if(test.skipped, [&](const std::string& error) {
    return listed.contains(error);
  });
  std::erase_if(test.warnings, recipes::IsAboutStorage);
  std::vector<std::pair<std::string, std::vector<std::string>>> all = {
      {"Training data", OmissionsIn(train)},
      {"Test data", OmissionsIn(test)},
      {"Records that the model cannot use", OmissionsIn(unfit)}};
  std::erase_if(all, [](const auto& part) { return part.second.empty(); });
  return all;
}

void PrintOmissions(const Job& job, std::ostream& out) {
  for (const auto& [title, lines] : Omissions(job)) {
    PrintSection(title, absl::StrJoin(lines, "\n"), out);
  }
}

std::vector<std::pair<std::string, std::string>> StorageFacts(const Job& job) {
  return {{"Listing", StorageInWords(job.data.understanding.listing)},
          {"Training", StorageInWords(job.train.report().storage)},
          {"Test", StorageInWords(job.test.report().storage)}};
}

void PrintStorage(const Job& job, std::ostream& out) {
  std::string text;
  for (const auto& [heading, line] : StorageFacts(job))
    absl::StrAppendFormat(&text, "%-12s %s\n", heading, line);
  PrintSection("Storage", text, out);
}

Json StorageJson(const Job& job) {
  return {{"listing", StorageJson(job.data.understanding.listing)},
          {"train", StorageJson(job.train.report().storage)},
          {"test", StorageJson(job.test.report().storage)}};
}

}  // namespace shapeline::cli
