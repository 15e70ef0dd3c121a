#include "shapeline/cli/held_out.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "shapeline/recipes/corpus.h"

namespace shapeline::cli {
RecipeScorer::RecipeScorer(const Flags& flags, const nn::Communicator& world,
                           Job& job, Dataset data)
    : flags_(flags), rank_(world.rank()), job_(job), data_(std::move(data)) {}

absl::Status RecipeScorer::AddTo(recipes::Metrics& metrics) {
  if (job_.recipe.score == nullptr || rank_ > 0) return absl::OkStatus();
  if (!whole_) {
    absl::StatusOr<Loader> opened = data_.Open(flags_.data.loader);
    if (!opened.ok()) return opened.status();
    whole_ = *std::move(opened);
  }
  const LoaderState start = whole_->state();
  absl::Status scored = job_.recipe.score(
      {job_.train.spec(), job_.data.settings, job_.model, job_.trainer},
      *whole_, metrics);
  scored.Update(whole_->Resume(start));
  return scored;
}

absl::StatusOr<nn::Evaluation> EvaluateTestData(const Flags& flags,
                                                const nn::Communicator& world,
                                                Job& job) {
  absl::StatusOr<nn::Evaluation> test = job.trainer.Evaluate(job.test);
  if (!test.ok()) return test;
  test->metrics["loss"] = test->loss;
  absl::Status scored =
      RecipeScorer(flags, world, job, job.data.test).AddTo(test->metrics);
  if (!scored.ok()) return scored;
  for (auto& [name, loader] : job.controls) {
    absl::StatusOr<nn::Evaluation> control = job.trainer.Evaluate(loader);
    if (!control.ok()) return control;
    for (const auto& [metric, value] : control->metrics) {
      test->metrics[absl::StrCat(name, "_", metric)] = value;
    }
  }
  return test;
}

absl::StatusOr<ValidationData> OpenValidationData(const Flags& flags,
                                                  const nn::Communicator& world,
                                                  const Job& job) {
  recipes::DataOptions options = flags.data;
  options.understood = job.data.understanding.validation;
  options.settings = job.data.settings;
  const absl::StatusOr<recipes::Data> data = job.recipe.make_data(options);
  if (!data.ok()) return recipes::AboutValidationData(data.status());
  options.loader.rank = world.rank();
  options.loader.ranks = world.ranks();
  absl::StatusOr<Loader> loader = data->test.Open(options.loader);
  if (!loader.ok()) return recipes::AboutValidationData(loader.status());
  return ValidationData{data->test, *std::move(loader)};
}

}  // namespace shapeline::cli
