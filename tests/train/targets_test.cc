// What the losses take as targets and masks, and what they refuse.
#include <gmock/gmock.h>

#include "fixtures.h"
#include "shapeline/pipeline/sources.h"
#include "shapeline/testing/status_matchers.h"

namespace shapeline::nn::fixtures {
namespace {

using shapeline::testing::FailsWith;
using shapeline::testing::Unwrap;

template <typename T>
using PerStep = std::vector<std::vector<T>>;

// Two records of 3 and 2 steps, whose logits favour class 0.
class TargetsTest : public ::testing::Test {
 protected:
  template <typename Targets, typename Masks = std::vector<float>>
  static absl::StatusOr<Evaluation> Score(const LossPtr& loss,
                                          const Targets& targets,
                                          const Masks& masks = {1, 1},
                                          const TrainerOptions& options = {}) {
    using Steps = Array<float, kAny, 1>;
    Loader loader =
        Unwrap(Zip({FromVector(std::vector{Steps({3, 1}), Steps({2, 1})},
                               {.field = "x"}),
                    FromVector(targets, {.field = "target"}),
                    FromVector(masks, {.field = "mask"})})
                   .Batch(3)
                   .Open());
    Model model(loader.spec());
    model.Minimize(loss, model.Apply(Dense({.units = 2}), model.Input("x")),
                   model.Input("target"), {.mask = "mask"});
    absl::StatusOr<Trainer> trainer =
        Trainer::Create(model, TestDevice(), options);
    if (!trainer.ok()) return trainer.status();
    absl::Status set =
        trainer->SetWeights({{"dense0.weight", FloatTensor({2, 1}, {0, 0})},
                             {"dense0.bias", FloatTensor({2}, {1, -1})}});
    if (!set.ok()) return set;
    return trainer->Evaluate(loader);
  }

  // All are 0.25, but for the last record's last.
  static std::vector<Array<float, kAny, 2>> Probabilities(float last) {
    std::vector<Array<float, kAny, 2>> all;
    for (const int64_t steps : {3, 2})
      std::ranges::fill(all.emplace_back(Shape{steps, 2}).view(), 0.25F);
    all[1](1, 1) = last;
    return all;
  }

  const PerStep<int32_t> ids_ = {{0, 1, 0}, {1, 1}};
};

TEST_F(TargetsTest, AccuracyLeavesOutIgnoredIdsAndIsNotWeightedByClass) {
  for (const int32_t ignored : {-100, 255}) {
    Evaluation result = Unwrap(
        Score(CrossEntropy({.ignored_id = ignored, .class_weights = {1, 9}}),
              PerStep<int32_t>{{0, ignored, 0}, {1, ignored}}));
    EXPECT_NEAR(result.metrics["accuracy"], 2.0 / 3, 1e-6);
    EXPECT_NEAR(result.loss, std::log1p(std::exp(-2)) + 2.0 * 9 / 11, 1e-5);
  }
  EXPECT_EQ(
      Unwrap(Score(CrossEntropy({.ignored_id = 1}), ids_)).metrics["accuracy"],
      1);
  EXPECT_THAT(Score(CrossEntropy({.ignored_id = -1}),
                    PerStep<int32_t>{{-1, -1, -1}, {-1, -1}}),
              FailsWith("no targets to evaluate"));
}

TEST_F(TargetsTest, AMaskOfAnyTypeWeighsTheMetrics) {
  const auto accuracy = [&](const auto& masks) {
    return Unwrap(Score(CrossEntropy(), ids_, masks)).metrics["accuracy"];
  };
  EXPECT_NEAR(accuracy(PerStep<uint8_t>{{1, 0, 1}, {0, 1}}), 2.0 / 3, 1e-6);
  EXPECT_NEAR(accuracy(PerStep<float>{{0.125, 0, 0}, {0, 0.375}}), 0.25, 1e-6);
  EXPECT_NEAR(accuracy(std::vector<int64_t>{3, 1}), 6.0 / 11, 1e-6);
  std::vector<Array<bool, kAny>> flags = {Array<bool, kAny>({3}),
                                          Array<bool, kAny>({2})};
  flags[0](0) = flags[1](0) = true;
  EXPECT_EQ(accuracy(flags), 0.5);
  // Logit 0 is wrong at every step, and logit 1 at the last alone.
  EXPECT_NEAR(
      Unwrap(Score(BinaryCrossEntropy(), Probabilities(1))).metrics["accuracy"],
      0.4, 1e-6);
}

TEST_F(TargetsTest, ARecordWithAnImpossibleValueIsNamedAndCanBeSkipped) {
  EXPECT_THAT(Score(CrossEntropy(), Probabilities(-1)),
              FailsWith("record \"1\" has -1 in \"target\" at [1, 1]",
                        "must not be negative"));
  EXPECT_THAT(
      Score(CrossEntropy(), Probabilities(-1), {1, 1}, {.max_magnitude = 0}),
      FailsWith("must not be negative"));
  EXPECT_EQ(
      Unwrap(Score(CrossEntropy(), Probabilities(-1), {1, 1}, {.skip_bad = 1}))
          .rows,
      1);
  EXPECT_THAT(Score(BinaryCrossEntropy(), Probabilities(255)),
              FailsWith("has 255", "from 0 to 1"));
  EXPECT_THAT(Score(CrossEntropy({.ignored_id = -100}),
                    PerStep<int32_t>{{0, -100, -1}, {1, 1}}),
              FailsWith("record \"0\" has -1", "nor the ignored id, -100"));
  EXPECT_THAT(
      Score(CrossEntropy(), ids_, std::vector<int32_t>{1, -1}),
      FailsWith("record \"1\" has -1 in \"mask\"", "must not be negative"));
  EXPECT_THAT(Score(CrossEntropy(), ids_, PerStep<float>{{1, 1}, {1, 1, 1}}),
              FailsWith("3 steps", "2 steps of \"mask\""));
}

TEST_F(TargetsTest, WrongOptionsAreRefusedWithTheModel) {
  EXPECT_THAT(Score(CrossEntropy(), PerStep<int32_t>{{0, -100, 0}, {1, 1}}),
              FailsWith(".ignored_id"));
  EXPECT_THAT(Score(CrossEntropy({.ignored_id = -100}),
                    PerStep<int32_t>{{0, -100, 2}, {1, 1}}),
              FailsWith(".units = 3"));
  EXPECT_THAT(Score(CrossEntropy({.ignored_id = 0}), Probabilities(0)),
              FailsWith("a target of ids"));
  EXPECT_THAT(Score(CrossEntropy({.class_weights = {1}}), ids_),
              FailsWith("has 1"));
  EXPECT_THAT(Score(CrossEntropy({.class_weights = {1, -1}}), ids_),
              FailsWith("0 or more"));
  EXPECT_THAT(Score(CrossEntropy({.label_smoothing = 2}), ids_),
              FailsWith(".label_smoothing"));
  EXPECT_THAT(Score(BinaryCrossEntropy(), ids_),
              FailsWith("one logit for each id"));
  EXPECT_THAT(Score(BinaryCrossEntropy({.positive_weight = NAN}), ids_),
              FailsWith(".positive_weight"));
  EXPECT_THAT(Score(CrossEntropy(), ids_, Probabilities(0)),
              FailsWith(".mask", "each step or pixel of"));
  EXPECT_THAT(Score(CrossEntropy(), ids_, std::vector<std::string>{"a", "b"}),
              FailsWith(".mask", "expected bool"));
}

}  // namespace
}  // namespace shapeline::nn::fixtures
