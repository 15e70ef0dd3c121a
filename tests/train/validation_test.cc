#include <gmock/gmock.h>

#include <atomic>
#include <cmath>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "fixtures.h"
#include "random_kills.h"
#include "shapeline/testing/files.h"
#include "shapeline/testing/status_matchers.h"
#include "shapeline/train/saved_model.h"

namespace shapeline::nn::fixtures {
namespace {

using shapeline::testing::FailsWith;
using shapeline::testing::IsOk;
using shapeline::testing::TempFolder;
using shapeline::testing::Unwrap;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// A run as a new process would make it. Its epochs have four steps, and its
// rate is so high that the validation loss falls and rises.
struct ValidatedRun {
  Loader train = Unwrap(Records(16).Shuffle().Batch(4).Open({.seed = 5}));
  Loader held_out = Unwrap(Records(40).Skip(30).Shuffle().Batch(4).Open());
  Trainer trainer =
      MakeTrainer(Chain({Gru({.units = 4}), Dropout(), MeanOverTime(),
                         Dense({.units = kClasses})}),
                  {.optimizer = Adam({.rate = 0.5})});
  std::vector<int64_t> validated = {};

  absl::StatusOr<Progress> Fit(FitOptions options) {
    options.validation.source = &held_out;
    if (!options.validation.progress) {
      options.validation.progress = [&](const Progress& now) {
        validated.push_back(now.steps);
      };
    }
    return trainer.Fit(train, options);
  }
};

// Validates after each step, by the next of these values.
ValidationOptions ScriptedValidation(const std::vector<double>& values) {
  return {.every = 1,
          .metric = "mine",
          .score = [values, next = size_t{0}](
                       std::map<std::string, double>& metrics) mutable {
            metrics["mine"] = values.at(next++);
            return absl::OkStatus();
          }};
}

int64_t BestStep(const Progress& run) { return run.best ? run.best->step : -1; }

TEST(ValidationTest, FollowsItsScheduleAndLeavesTrainingAlone) {
  ValidatedRun by_epoch;
  Unwrap(by_epoch.Fit({.steps = 9}));
  EXPECT_THAT(by_epoch.validated, ElementsAre(0, 4, 8, 9));
  EXPECT_EQ(by_epoch.held_out.state().epoch, 0);

  ValidatedRun by_step;
  const Progress run = Unwrap(by_step.Fit(
      {.steps = 9, .validation = {.every = 3, .keep_best = false}}));
  EXPECT_THAT(by_step.validated, ElementsAre(0, 3, 6, 9));
  ValidatedRun plain;
  Unwrap(plain.trainer.Fit(plain.train, {.steps = 9}));
  EXPECT_EQ(WeightsOf(by_step.trainer), WeightsOf(plain.trainer));
  const Evaluation last = Unwrap(plain.trainer.Evaluate(plain.held_out));
  EXPECT_EQ(
      run.validation.value_or(Validation()).metrics,
      (std::map<std::string, double>{{"accuracy", last.metrics.at("accuracy")},
                                     {"loss", last.loss}}));
}

TEST(ValidationTest, WaitsForAMetricThatLagsBehindTheLoss) {
  const auto fit = [](const std::vector<double>& losses,
                      const std::vector<double>& errors) {
    ValidationOptions validation = {.every = 1, .metric = "wer", .patience = 2};
    validation.score = [&, next = size_t{0}](auto& metrics) mutable {
      metrics = {{"loss", losses.at(next)}, {"wer", errors.at(next)}};
      ++next;
      return absl::OkStatus();
    };
    return Unwrap(ValidatedRun().Fit({.steps = 20, .validation = validation}));
  };
  const Progress late = fit({9, 8, 7, 6, 5, 4, 3}, {1, 1, 1, 1, 0.5, 0.5, 0.5});
  EXPECT_EQ(late.steps, 6);
  EXPECT_EQ(BestStep(late), 4);
  EXPECT_THAT(late.warnings, ElementsAre());

  const Progress never = fit({9, 8, 8, 9}, {1, 1, 1, 1});
  EXPECT_EQ(never.steps, 3);
  EXPECT_THAT(never.warnings,
              ElementsAre(HasSubstr("keeps its initial weights")));
}

TEST(ValidationTest, StopsEarlyAndEndsWithTheBestWeights) {
  const TempFolder folder;
  FitOptions options = {
      .steps = 20,
      .out = folder.path(),
      .validation = ScriptedValidation({NAN, 5, 6, 3, 3, NAN, 2.95})};
  options.validation.patience = 3;
  options.validation.min_delta = 0.1;
  ValidatedRun ours;
  const Progress run = Unwrap(ours.Fit(options));
  EXPECT_TRUE(run.stopped_early);
  EXPECT_EQ(run.steps, 6);
  EXPECT_EQ(BestStep(run), 3);

  ValidatedRun plain;
  Unwrap(plain.trainer.Fit(plain.train, {.steps = 3}));
  const WeightValues best = WeightsOf(plain.trainer);
  EXPECT_EQ(WeightsOf(ours.trainer), best);
  for (const std::string& path :
       {folder.path(), folder / "model.safetensors"}) {
    ValidatedRun loaded;
    ASSERT_THAT(loaded.trainer.SetWeights(Unwrap(ReadSavedModel(path)).weights),
                IsOk());
    EXPECT_EQ(WeightsOf(loaded.trainer), best);
  }

  ValidatedRun rerun;
  const Progress again = Unwrap(rerun.Fit(options));
  EXPECT_TRUE(again.already_finished && again.stopped_early);
  EXPECT_EQ(WeightsOf(rerun.trainer), best);

  // With more patience it goes on from the last weights, not the best.
  options.steps = 7;
  options.validation = ScriptedValidation({1});
  options.validation.patience = 4;
  EXPECT_EQ(BestStep(Unwrap(rerun.Fit(options))), 7);
  Unwrap(plain.trainer.Fit(plain.train, {.steps = 4}));
  EXPECT_EQ(WeightsOf(rerun.trainer), WeightsOf(plain.trainer));
}

TEST(ValidationTest, MaximizesAndNeedsNoSource) {
  ValidatedRun ours;
  FitOptions options = {.steps = 3,
                        .validation = ScriptedValidation({1, 2, 4, 3})};
  options.validation.maximize = true;
  const Progress run = Unwrap(ours.trainer.Fit(ours.train, options));
  EXPECT_EQ(BestStep(run), 2);
  EXPECT_FALSE(run.stopped_early);
}

TEST(ValidationTest, RefusesMistakesBeforeTheFirstStep) {
  ValidatedRun ours;
  EXPECT_THAT(ours.Fit({.steps = 9, .validation = {.metric = "wer"}}),
              FailsWith("no metric \"wer\"", "\"accuracy\", \"loss\""));
  EXPECT_THAT(
      ours.Fit({.steps = 9, .validation = {.metric = "accuracy"}}),
      FailsWith("a higher \"accuracy\" is better", ".maximize to true"));
  EXPECT_THAT(ours.Fit({.steps = 9,
                        .validation = {.metric = "ctc/wer", .maximize = true}}),
              FailsWith("a lower \"ctc/wer\" is better"));
  EXPECT_THAT(ours.Fit({.steps = 9, .validation = {.every = -1}}),
              FailsWith("0 or more"));
  EXPECT_THAT(
      ours.trainer.Fit(ours.train, {.steps = 9, .validation = {.patience = 2}}),
      FailsWith("needs a .source"));
  EXPECT_THAT(
      ours.trainer.Fit(ours.train, {.steps = 9, .validation = {&ours.train}}),
      FailsWith("the one for training"));
  EXPECT_EQ(ours.train.state().consumed, 0);
}

class ValidatedResumeTest : public ::testing::Test {
 protected:
  FitOptions Options(const std::string& name) const {
    return {.steps = 200,
            .out = folder_ / name,
            .validation = {.every = 2, .patience = 3}};
  }

  void SetUp() override {
    unbroken_ = Unwrap(ValidatedRun().Fit(Options("unbroken")));
    ASSERT_TRUE(unbroken_.stopped_early);
    ASSERT_GT(BestStep(unbroken_), 0);
  }

  void ExpectEndsAsUnbroken(const std::string& name) const {
    const Progress run = Unwrap(ValidatedRun().Fit(Options(name)));
    EXPECT_EQ(run.steps, unbroken_.steps);
    EXPECT_EQ(BestStep(run), BestStep(unbroken_));
    EXPECT_EQ(run.best.value_or(Validation()).metrics,
              unbroken_.best.value_or(Validation()).metrics);
    EXPECT_TRUE(folder_.Read(name + "/model.safetensors") ==
                folder_.Read("unbroken/model.safetensors"));
  }

  const TempFolder folder_;
  Progress unbroken_;
};

TEST_F(ValidatedResumeTest, KilledAtRandomMomentsItEndsWithTheSameBestModel) {
  FitOptions options = Options("run");
  options.save_every = 1;
  // Of a step and its validation, so that kills fall in every part of them.
  const double step_micros =
      1e6 * unbroken_.seconds / static_cast<double>(unbroken_.steps);
  const int kills = FitUnderRandomKills(
      options, 3 * step_micros,
      [](const FitOptions& given) { return ValidatedRun().Fit(given); });
  EXPECT_GT(kills, 0);
  RecordProperty("kills", kills);
  ExpectEndsAsUnbroken("run");
}

TEST_F(ValidatedResumeTest, SoDoesARunThatIsStoppedOrFailsAtEachStep) {
  std::atomic<bool> stop;
  FitOptions stopping = Options("stopped");
  stopping.stop = &stop;
  stopping.progress = [&](const Progress&) { stop = true; };
  for (int64_t step = 1; step <= unbroken_.steps; ++step) {
    stop = false;
    ASSERT_EQ(Unwrap(ValidatedRun().Fit(stopping)).steps, step);
  }
  ExpectEndsAsUnbroken("stopped");

  FitOptions failing = Options("failed");
  failing.validation.progress = [](const Progress& now) {
    if (now.steps > 0) throw std::runtime_error("no disk");
  };
  for (int64_t step = 2; step <= unbroken_.steps; step += 2)
    ASSERT_THAT(ValidatedRun().Fit(failing), FailsWith("no disk"));
  ExpectEndsAsUnbroken("failed");
}

TEST_F(ValidatedResumeTest, OtherValidationNeverLosesTheBestModelSilently) {
  ValidatedRun ours;
  EXPECT_THAT(
      ours.trainer.Fit(ours.train, {.steps = 200, .out = folder_ / "unbroken"}),
      FailsWith("holds a best model"));

  // The best model's new score comes first, and then the latest's.
  FitOptions options = Options("unbroken");
  options.steps = unbroken_.steps + 1;
  options.validation = ScriptedValidation({1, 2, 3});
  const Progress run = Unwrap(ours.Fit(options));
  EXPECT_THAT(run.warnings, ElementsAre(HasSubstr("scored again")));
  EXPECT_EQ(BestStep(run), BestStep(unbroken_));
  EXPECT_EQ(run.best.value_or(Validation()).metrics["loss"],
            unbroken_.best.value_or(Validation()).metrics["loss"]);
}

}  // namespace
}  // namespace shapeline::nn::fixtures
