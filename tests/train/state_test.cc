// What a step takes from the steps before it: carried state, and dropout.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "fixtures.h"
#include "shapeline/testing/status_matchers.h"

namespace shapeline::nn::fixtures {
namespace {

using shapeline::testing::FailsWith;
using shapeline::testing::IsOk;
using shapeline::testing::Unwrap;
using ::testing::FloatNear;
using ::testing::Pointwise;

Model Remembering(const Spec& spec, bool stateful = true) {
  Model model(spec);
  Value x = model.Apply(Embedding({.units = 8}), model.Input("ids"));
  x = model.Apply(Lstm({.units = 16, .layers = 2, .stateful = stateful}), x);
  x = model.Apply(Gru({.units = 16, .stateful = stateful}), x);
  model.Minimize(CrossEntropy(), model.Apply(Dense({.units = kClasses}), x),
                 model.Input("next"));
  return model;
}

// Every row holds `ids`.
Batch Prompt(const std::vector<int32_t>& ids,
             const std::vector<uint8_t>& resets) {
  Array<int32_t, kAny, kAny> rows({std::ssize(resets), std::ssize(ids)});
  for (int64_t row = 0; row < std::ssize(resets); ++row) {
    std::ranges::copy(ids, &rows(row, 0));
  }
  return Unwrap(Batch::FromTensors(
      {.fields = {{"ids", rows.tensor()}}, .resets = resets}));
}

class CarriedStateTest : public ::testing::Test {
 protected:
  std::vector<float> Continue(const std::vector<int32_t>& ids,
                              const std::vector<uint8_t>& resets) {
    return ValuesOf(
        Unwrap(trainer_.Predict(Prompt(ids, resets), model_.output())).values);
  }

  Loader loader_ = Unwrap(TokenLanes(1600, 8, 4).Open());
  const Model model_ = Remembering(loader_.spec());
  Trainer trainer_ = MakeTrainer(model_, {Adam({.rate = 0.01})});
};

TEST_F(CarriedStateTest, StepByStepGivesWhatTheWholeRowDoes) {
  const std::vector<int32_t> ids = {2, 0, 1, 1, 2, 0};
  const std::vector<float> whole = Continue(ids, {1});
  std::vector<float> stepped;
  for (const int32_t id : ids) {
    const std::vector<float> one = Continue({id}, {stepped.empty()});
    stepped.insert(stepped.end(), one.begin(), one.end());
    // Evaluation has a state of its own.
    Unwrap(trainer_.Evaluate(loader_));
  }
  EXPECT_THAT(stepped, Pointwise(FloatNear(1e-6F), whole));
}

TEST_F(CarriedStateTest, RowsResetOneByOne) {
  const std::vector<float> first = Continue({1}, {1, 1});
  const std::vector<float> second = Continue({1}, {1, 0});
  EXPECT_EQ(second[0], first[0]);
  EXPECT_NE(second[kClasses], first[kClasses]);
  EXPECT_THAT(trainer_.Predict(Prompt({1}, {0, 0, 0}), model_.output()),
              FailsWith("state of 2 lanes", "continues 3"));
  EXPECT_THAT(
      Batch::FromTensors({.fields = {{"x", Noise({2})}}, .resets = {0}}),
      FailsWith("for each of 2 rows"));
}

TEST_F(CarriedStateTest, LearnsWhatOnlyTheLastBatchShows) {
  // The answer lies two steps back, so for half the steps in the last batch.
  Unwrap(trainer_.Fit(loader_, {.epochs = 12}));
  const Evaluation with = Unwrap(trainer_.Evaluate(loader_));
  EXPECT_GT(with.metrics.at("accuracy"), 0.9);
  EXPECT_EQ(Unwrap(trainer_.Evaluate(loader_)).loss, with.loss);

  Trainer forgetful = MakeTrainer(Remembering(loader_.spec(), false));
  ASSERT_THAT(forgetful.SetWeights(Unwrap(trainer_.Weights())), IsOk());
  EXPECT_LT(Unwrap(forgetful.Evaluate(loader_)).metrics.at("accuracy"), 0.75);
}

TEST(DropoutTest, DropsItsShareInTrainingAloneAndAnewInEachStep) {
  constexpr int64_t kCount = 20000;
  const Batch batch = Unwrap(Batch::FromTensors(
      {.fields = {{"x", Tensor(DType::kF32, {1, 1})},
                  {"y", Tensor(DType::kF32, {1, kCount})}}}));
  Model model(batch.spec());
  const Value dense = model.Apply(Dense({.units = kCount}), model.Input("x"));
  model.Minimize(MeanAbsoluteError(),
                 model.Apply(Dropout({.rate = 0.25}), dense), model.Input("y"));
  Trainer trainer = MakeTrainer(model, {Sgd({.rate = 1})});
  EXPECT_EQ(ValuesOf(Unwrap(trainer.Predict(batch, model.output())).values),
            WeightsOf(trainer)["dense0.bias"]);

  const std::vector<float> first =
      ChangeInOneStep(trainer, batch)["dense0.bias"];
  const std::vector<float> second =
      ChangeInOneStep(trainer, batch)["dense0.bias"];
  double dropped = 0;
  double twice = 0;
  double neighbours = 0;
  for (int64_t i = 0; i < kCount; ++i) {
    if (first[i] != 0) {
      ASSERT_NEAR(std::abs(first[i]) * kCount, 1 / 0.75, 0.01);
      continue;
    }
    ++dropped;
    if (second[i] == 0) ++twice;
    if (first[(i + 1) % kCount] == 0) ++neighbours;
  }
  EXPECT_NEAR(dropped / kCount, 0.25, 0.01);
  EXPECT_NEAR(twice / dropped, 0.25, 0.02);
  EXPECT_NEAR(neighbours / dropped, 0.25, 0.02);
}

TEST(DropoutTest, BetweenRecurrentLayersHasTheRightGradient) {
  const Batch batch = MakeBatch({{.length = 6, .seed = 1, .scale = 3},
                                 {.length = 3, .seed = 2, .scale = 3}});
  const auto stack = [](double dropout) {
    return Chain({Gru({.units = 3, .layers = 3, .dropout = dropout})}, "tags");
  };
  const Model model = stack(0.3);
  EXPECT_NE(GradientsOf(model, batch), GradientsOf(stack(0), batch));

  // Each new trainer drops the same values in its first step.
  const std::string name = "gru0.bias_ih_l0";
  const auto loss_at = [&](size_t index, float nudge) {
    Trainer trainer = MakeTrainer(model);
    auto weights = Unwrap(trainer.Weights());
    reinterpret_cast<float*>(weights[name].ref().data)[index] += nudge;
    EXPECT_THAT(trainer.SetWeights(weights), IsOk());
    return Unwrap(trainer.Step(batch));
  };
  const std::vector<float> gradient = GradientsOf(model, batch)[name];
  EXPECT_GT(std::max(std::ranges::max(gradient), -std::ranges::min(gradient)),
            5e-4);
  for (size_t i = 0; i < gradient.size(); ++i) {
    EXPECT_NEAR(gradient[i], (loss_at(i, 0.02F) - loss_at(i, -0.02F)) / 0.04,
                2e-5);
  }
}

}  // namespace
}  // namespace shapeline::nn::fixtures
