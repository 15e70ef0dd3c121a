#include <gmock/gmock.h>

#include <utility>
#include <vector>

#include "fixtures.h"
#include "shapeline/pipeline/sources.h"
#include "shapeline/pipeline/stream.h"
#include "shapeline/testing/status_matchers.h"

namespace shapeline::nn::fixtures {
namespace {

using shapeline::testing::FailsWith;
using shapeline::testing::Unwrap;
using ::testing::DoubleNear;
using ::testing::Pointwise;

// Hides that a source is a Loader, and so its step counts.
class Unplanned final : public BatchSource {
 public:
  explicit Unplanned(Loader loader) : loader_(std::move(loader)) {}

  const Spec& spec() const override { return loader_.spec(); }
  Epoch NextEpoch() override { return loader_.NextEpoch(); }
  Report report() const override { return loader_.report(); }

 private:
  Loader loader_;
};

class FitTest : public ::testing::Test {
 protected:
  // Of four steps an epoch.
  static Loader Open() { return Unwrap(Records(30).Shuffle().Batch(8).Open()); }

  Loader loader_ = Open();
  Trainer trainer_ = MakeTrainer(Classifier(loader_.spec()),
                                 {.optimizer = Adam({.rate = 0.01})});
};

TEST_F(FitTest, LearnsFromAnEndlessStream) {
  const Stream records = FromGenerator(
      {{.name = "x", .axes = {Axis::Variable("steps"), kWidth}},
       {.name = "label",
        .dtype = DType::kI32,
        .range = ValueRange{0, kClasses}}},
      [](Emitter& out) {
        for (Random random(1);;) {
          Array<int32_t> label({});
          label() = static_cast<int32_t>(random.Below(kClasses));
          Array<float, kAny, kWidth> x({3 + random.Below(9), kWidth});
          for (int64_t step = 0; step < x.shape()[0]; ++step)
            x(step, label()) = 1;
          if (!out.Emit({x.tensor(), label.tensor()})) return absl::OkStatus();
        }
      });
  StreamLoader endless = Unwrap(records.Batch(8).Open());
  Trainer trainer = MakeTrainer(Classifier(endless.spec()),
                                {.optimizer = Adam({.rate = 0.01})});
  EXPECT_EQ(Unwrap(trainer.Fit(endless, {.steps = 100})).steps, 100);
  StreamLoader some = Unwrap(records.Take(30).Batch(8).Open());
  EXPECT_EQ(Unwrap(trainer.Evaluate(some)).metrics.at("accuracy"), 1);
}

TEST_F(FitTest, Learns) {
  const Evaluation before = Unwrap(trainer_.Evaluate(loader_));
  Unwrap(trainer_.Fit(loader_, {.epochs = 20}));
  Loader mostly_unseen = Unwrap(Records(90).Batch(7).Open());
  const Evaluation after = Unwrap(trainer_.Evaluate(mostly_unseen));
  EXPECT_LT(after.loss, before.loss / 10);
  EXPECT_EQ(after.metrics.at("accuracy"), 1);
}

TEST_F(FitTest, StopsAtTheFirstLimit) {
  const auto fit = [&](const FitOptions& options) {
    Loader loader = Open();
    const Progress end = Unwrap(trainer_.Fit(loader, options));
    EXPECT_EQ(end.fraction, 1);
    return std::pair<int, int>(end.steps, end.epochs);
  };
  EXPECT_EQ(fit({.steps = 10}), std::pair(10, 2));
  EXPECT_EQ(fit({.epochs = 3}), std::pair(12, 3));
  EXPECT_EQ(fit({.steps = 10, .epochs = 1, .minutes = 1000}), std::pair(4, 1));
  EXPECT_EQ(fit({.steps = 10, .minutes = 1e-12}), std::pair(1, 0));
}

TEST_F(FitTest, WarmsUpAndDecaysAsALoopOfStepsWould) {
  std::vector<double> scales;
  Trainer by_hand =
      MakeTrainer(Classifier(), {.optimizer = Adam({.rate = 0.01})});
  Unwrap(trainer_.Fit(loader_, {.epochs = 1,
                                .warm_up = 0.25,
                                .cosine_decay = true,
                                .progress = [&](const Progress& progress) {
                                  scales.push_back(progress.rate_scale);
                                }}));
  // Halfway up, then (1 + cos x) / 2 at 30, 90 and 150 degrees.
  ASSERT_THAT(scales, Pointwise(DoubleNear(1e-4), {0.5, 0.9330, 0.5, 0.0670}));

  auto scale = scales.begin();
  for (const absl::StatusOr<Batch>& batch : Open().NextEpoch()) {
    Unwrap(by_hand.Step(Unwrap(batch), {.rate_scale = *scale++}));
  }
  EXPECT_EQ(WeightsOf(by_hand), WeightsOf(trainer_));
}

TEST_F(FitTest, TakesASourceWithoutStepCounts) {
  Unplanned source(Open());
  EXPECT_EQ(Unwrap(trainer_.Fit(source, {.epochs = 2})).steps, 8);
  EXPECT_EQ(Unwrap(trainer_.Fit(source, {.steps = 5, .warm_up = 0.5})).epochs,
            1);
  EXPECT_THAT(trainer_.Fit(source, {.epochs = 2, .cosine_decay = true}),
              FailsWith("no step count"));
  EXPECT_THAT(trainer_.Fit(source, {.steps = 1, .out = "unused"}),
              FailsWith("needs a Loader"));
}

TEST_F(FitTest, RefusesBadOptions) {
  EXPECT_THAT(trainer_.Fit(loader_, {}), FailsWith("give a limit"));
  EXPECT_THAT(trainer_.Fit(loader_, {.steps = -1}), FailsWith("0 or more"));
  EXPECT_THAT(trainer_.Fit(loader_, {.steps = 1, .warm_up = 100}),
              FailsWith(".warm_up is a fraction"));
  EXPECT_THAT(trainer_.Fit(loader_, {.steps = 1, .save_every = 1}),
              FailsWith("needs .out"));
}

TEST_F(FitTest, FindsATargetOfAnotherLengthBeforeStepOne) {
  std::vector<Array<float, kAny, kWidth>> xs(
      3, Array<float, kAny, kWidth>({2, kWidth}));
  const std::vector<std::vector<int32_t>> tags = {{0, 1}, {1, 0}, {0, 1, 2}};
  Loader loader = Unwrap(
      Zip({FromVector(xs, {.field = "x"}), FromVector(tags, {.field = "tags"})})
          .Batch(1)
          .Open());
  Trainer trainer =
      MakeTrainer(Chain({Dense({.units = 3})}, "tags", loader.spec()));
  const WeightValues before = WeightsOf(trainer);

  EXPECT_THAT(
      trainer.Fit(loader, {.epochs = 1}),
      FailsWith(
          "record \"2\" has 2 steps of \"dense0\" but 3 steps of \"tags\""));
  EXPECT_EQ(WeightsOf(trainer), before);
}

}  // namespace
}  // namespace shapeline::nn::fixtures
