// NaN, infinities and huge values are pinned on their record.
#include <gmock/gmock.h>

#include <limits>

#include "shapeline/pipeline/sources.h"
#include "shapeline/testing/status_matchers.h"
#include "shapeline/train/layers.h"
#include "shapeline/train/losses.h"
#include "tests/train/fixtures.h"

namespace shapeline::nn::bad_values {
namespace {

using fixtures::Classifier;
using fixtures::MakeBatch;
using fixtures::MakeTrainer;
using fixtures::WeightsOf;
using shapeline::testing::FailsWith;
using shapeline::testing::IsOk;
using shapeline::testing::Unwrap;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

// Six records of "x" and "y", of which the fifth has `value` in one of them.
Dataset Pairs(const std::string& spoiled, float value, int64_t length = 4) {
  const auto field = [&](const std::string& name) {
    std::vector<Array<float, kAny, 2>> records;
    for (int i = 0; i < 6; ++i) {
      auto& record = records.emplace_back(Shape{length + i, 2});
      std::ranges::fill(record.view(), 0.25F * static_cast<float>(i));
      if (i == 4 && name == spoiled) record(length + 3, 1) = value;
    }
    return FromVector(records, {.field = name});
  };
  return Zip({field("x"), field("y")})
      .DeclareEqual({.field = "y", .other_field = "x"})
      .Batch(3);
}

// Tanh hides a huge input from the loss.
Model Regression(const Spec& spec) {
  Model model(spec);
  model.Minimize(
      MeanSquaredError(),
      model.Apply(Dense({.units = 2}), model.Apply(Tanh(), model.Input("x"))),
      model.Input("y"));
  return model;
}

absl::Status FitOnce(const Dataset& data, const TrainerOptions& options = {}) {
  Loader loader = Unwrap(data.Open());
  return MakeTrainer(Regression(loader.spec()), options, 2)
      .Fit(loader, {.epochs = 1})
      .status();
}

TEST(BadValuesTest, AreNamedWithTheirRecordFieldAndPlace) {
  EXPECT_THAT(
      FitOnce(Pairs("x", kNan)),
      FailsWith("1 record that", "record \"4\" has NaN in \"x\" at [7, 1]",
                "(--skip-bad) to 1"));
  EXPECT_THAT(FitOnce(Pairs("y", -kInfinity)),
              FailsWith("record \"4\" has -inf in \"y\""));
  EXPECT_THAT(FitOnce(Pairs("x", -1e30F)),
              FailsWith("record \"4\" has -1e+30", "max_magnitude",
                        "--allow-large-values"));
  // Enough values for the threads to share.
  EXPECT_THAT(FitOnce(Pairs("y", kNan, 22000)),
              FailsWith("\"y\" at [22003, 1]"));
}

TEST(BadValuesTest, FollowMaxMagnitude) {
  EXPECT_THAT(FitOnce(Pairs("x", 1e9F)), IsOk());
  EXPECT_THAT(FitOnce(Pairs("x", 101), {.max_magnitude = 100}),
              FailsWith("has 101"));
  EXPECT_THAT(FitOnce(Pairs("x", 1e30F), {.max_magnitude = kInfinity}), IsOk());
  EXPECT_THAT(FitOnce(Pairs("x", kInfinity), {.max_magnitude = kInfinity}),
              FailsWith("has inf"));
  EXPECT_THAT(FitOnce(Pairs("x", kInfinity), {.max_magnitude = 0}), IsOk());
  EXPECT_THAT(Trainer::Create(Classifier(), fixtures::TestDevice(),
                              {.max_magnitude = -1}),
              FailsWith(".max_magnitude"));
}

TEST(BadValuesTest, AreSkippedAsIfTheirRowsWereFiller) {
  Trainer skipping = MakeTrainer(Classifier(), {.skip_bad = 1});
  Trainer plain = MakeTrainer(Classifier());
  const fixtures::Row good = {.length = 4, .seed = 1};
  const Batch bad = MakeBatch({{.length = 6, .scale = kNan}, good});
  const Batch clean = MakeBatch({{.length = 6, .weight = 0}, good});
  const Batch first = MakeBatch({good});
  Unwrap(skipping.Step(first, {.next = &bad}));
  Unwrap(plain.Step(first));
  // The batch that was announced need not be the one that comes.
  for (const Batch* batch : {&bad, &clean, &bad}) {
    EXPECT_EQ(Unwrap(skipping.Step(*batch, {.next = &first})),
              Unwrap(plain.Step(clean)));
  }
  EXPECT_EQ(WeightsOf(skipping), WeightsOf(plain));
  EXPECT_THAT(skipping.skipped(),
              ElementsAre(HasSubstr("record \"0\" has NaN")));
  EXPECT_THAT(skipping.Step(MakeBatch({good, {.length = 2, .scale = 1e20F}})),
              FailsWith("record \"1\"", "(--skip-bad) to 2"));
  EXPECT_EQ(WeightsOf(skipping), WeightsOf(plain));
}

TEST(BadValuesTest, CountOnceAndStayOutOfMetricsAndPredictions) {
  for (const std::string field : {"x", "y"}) {
    Loader loader = Unwrap(Pairs(field, kNan).Open());
    Unwrap(loader.NextEpoch().First());
    const Batch second = Unwrap(loader.NextEpoch().First());
    const Model model = Regression(loader.spec());
    Trainer trainer = MakeTrainer(model, {.skip_bad = 1});
    if (field == "x") {
      EXPECT_THAT(trainer.Predict(second, model.output()),
                  FailsWith("record \"4\" has NaN"));
    } else {
      EXPECT_THAT(trainer.Predict(second, model.output()), IsOk());
    }
    Unwrap(trainer.Fit(loader, {.epochs = 2}));
    EXPECT_EQ(Unwrap(trainer.Evaluate(loader)).rows, 5);
    EXPECT_EQ(trainer.skipped().size(), 1);
    EXPECT_THAT(Unwrap(trainer.Predict(second, model.output())).lengths,
                ElementsAre(7, 0, 9));
  }
}

}  // namespace
}  // namespace shapeline::nn::bad_values
