#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "fixtures.h"
#include "shapeline/testing/status_matchers.h"

namespace shapeline::nn::fixtures {
namespace {

using shapeline::testing::IsOk;
using shapeline::testing::Unwrap;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::Pointwise;

// A layer supplies a case; the checks that follow hold for all of them.
struct Case {
  std::string name;
  std::vector<LayerPtr> layers;
  bool per_step = false;
};

void PrintTo(const Case& tested, std::ostream* out) { *out << tested.name; }

std::vector<Case> Cases() {
  return {
      {"Dense", {Dense({.units = 5})}},
      {"ReLU", {ReLU()}},
      {"SameConv", {Conv1D({.filters = 4, .kernel = 3})}},
      {"EvenConv", {Conv1D({.filters = 2, .kernel = 4, .stride = 3})}},
      {"ValidConv",
       {Conv1D({.filters = 4,
                .kernel = 2,
                .stride = 2,
                .dilation = 2,
                .padding = Padding::kValid})}},
      {"CausalConv",
       {Conv1D({.filters = 4,
                .kernel = 3,
                .dilation = 2,
                .padding = Padding::kCausal})}},
      {"TwoConvs",
       {Conv1D({.filters = 4, .kernel = 3}),
        Conv1D({.filters = 4, .kernel = 3})}},
      {"Gru", {Gru({.units = 9})}},
      {"StackedGru", {Gru({.units = 3, .layers = 2})}},
      {"BiLstm", {Lstm({.units = 3, .bidirectional = true})}},
      {"GroupLstm", {Lstm({.units = 6, .groups = 2})}},
      {"LayerNorm", {LayerNorm({.epsilon = 1})}},
      {"Sigmoid", {Sigmoid(), Conv1D({.filters = 4, .kernel = 3})}},
      {"LossPerStep", {Gru({.units = 3})}, true},
  };
}

class LayerTest : public ::testing::TestWithParam<Case> {
 protected:
  // The first Dense learns only through the gradient of the layer's input.
  static Model MakeModel() {
    std::vector<LayerPtr> layers = GetParam().layers;
    layers.insert(layers.begin(), Dense({.units = 4}));
    if (!GetParam().per_step) layers.push_back(MeanOverTime());
    layers.push_back(Dense({.units = kClasses}));
    return Chain(layers, GetParam().per_step ? "tags" : "label");
  }

  const Model model_ = MakeModel();
  Trainer trainer_ = MakeTrainer(model_);
};

INSTANTIATE_TEST_SUITE_P(, LayerTest, ::testing::ValuesIn(Cases()),
                         ::testing::PrintToStringParamName());

TEST_P(LayerTest, GradientsMatchFiniteDifferences) {
  constexpr float kNudge = 4e-3F;
  constexpr double kTolerance = 1e-4;
  // With these seeds no nudge crosses ReLU's kink, where there is no slope.
  const Batch batch = MakeBatch({{.length = 3, .seed = 3, .scale = 4},
                                 {.length = 7, .seed = 9, .scale = 4},
                                 {.length = 0, .seed = 2},
                                 {.length = 1, .seed = 4, .scale = 4}});
  const std::map<std::string, Tensor> start = Unwrap(trainer_.Weights());
  const auto loss_at = [&](const std::string& name, size_t index, float nudge) {
    std::map<std::string, Tensor> weights = start;
    reinterpret_cast<float*>(weights[name].ref().data)[index] += nudge;
    EXPECT_THAT(trainer_.SetWeights(weights), IsOk());
    return Unwrap(trainer_.Step(batch));
  };

  for (const auto& [name, gradient] : GradientsOf(model_, batch)) {
    double largest = 0;
    for (size_t i = 0; i < gradient.size(); ++i) {
      const double slope =
          (loss_at(name, i, kNudge) - loss_at(name, i, -kNudge)) / (2 * kNudge);
      EXPECT_NEAR(gradient[i], slope, kTolerance) << name << " at " << i;
      largest = std::max(largest, std::abs(slope));
    }
    EXPECT_GT(largest, 10 * kTolerance) << name << " is too flat to tell";
  }
}

TEST_P(LayerTest, ARowIsTheSameAloneAndPadded) {
  // More rows than the GRU takes at once, in no order of length.
  std::vector<Row> rows(37);
  for (int index = 0; index < std::ssize(rows); ++index) {
    rows[index] = {.length = index * 5 % 11, .seed = 100U + index};
  }
  const Prediction together =
      Unwrap(trainer_.Predict(MakeBatch(rows), model_.output()));

  for (int index = 0; index < std::ssize(rows); ++index) {
    const Prediction alone =
        Unwrap(trainer_.Predict(MakeBatch({rows[index]}), model_.output()));
    const std::vector<float> padded =
        ValuesOf(Tensor(together.values.ref().row(index)));
    std::vector<float> expected = ValuesOf(alone.values);
    expected.resize(padded.size(), 0);
    EXPECT_THAT(padded, Pointwise(FloatNear(1e-5F), expected)) << index;
    EXPECT_EQ(together.lengths[index], alone.lengths[0]);
  }
}

TEST_P(LayerTest, FillerIsIgnoredWhateverItHolds) {
  const Row first = {.length = 5, .seed = 1};
  const Row second = {.length = 3, .seed = 2};
  const Row filler = {.length = 9,
                      .weight = 0,
                      .scale = std::numeric_limits<float>::quiet_NaN()};
  const Batch plain = MakeBatch({first, second});
  const Batch filled = MakeBatch({first, filler, second});

  WeightValues expected = GradientsOf(model_, plain);
  for (const auto& [name, gradient] : GradientsOf(model_, filled)) {
    EXPECT_THAT(gradient, Pointwise(FloatNear(1e-6F), expected[name])) << name;
  }
  EXPECT_NEAR(Unwrap(trainer_.Step(filled)),
              Unwrap(MakeTrainer(model_).Step(plain)), 1e-6);
}

TEST_P(LayerTest, OwesNothingToWhatItsMemoryHeld) {
  const Row spoiled = {.length = 30,
                       .scale = std::numeric_limits<float>::quiet_NaN()};
  Trainer trainer = MakeTrainer(model_, {.max_magnitude = 0});
  ASSERT_FALSE(trainer.Step(MakeBatch({spoiled, spoiled, spoiled})).ok());
  const Batch batch = MakeBatch({{.length = 4, .seed = 1}, {.length = 2}});
  Trainer fresh = MakeTrainer(model_);
  EXPECT_EQ(ChangeInOneStep(trainer, batch), ChangeInOneStep(fresh, batch));
}

// What one layer, with these weights, makes of one row of width 1.
std::vector<float> Output(const LayerPtr& layer,
                          const std::map<std::string, Tensor>& weights,
                          const std::vector<float>& row) {
  const int64_t steps = std::ssize(row);
  const Batch batch = Unwrap(
      Batch::FromTensors({.fields = {{"x", FloatTensor({1, steps, 1}, row)},
                                     {"label", Tensor(DType::kI32, {1})}}}));
  Model model(batch.spec());
  const Value output = model.Apply(layer, model.Input("x"));
  const Value mean = model.Apply(MeanOverTime(), output);
  model.Minimize(CrossEntropy(),
                 model.Apply(Dense({.units = 2, .name = "head"}), mean),
                 model.Input("label"));
  Trainer trainer = MakeTrainer(model, {.max_magnitude = 0});
  std::map<std::string, Tensor> all = weights;
  all.merge(Unwrap(trainer.Weights()));
  EXPECT_THAT(trainer.SetWeights(all), IsOk());
  return ValuesOf(Unwrap(trainer.Predict(batch, output)).values);
}

TEST(Conv1DTest, PadsStridesAndDilates) {
  // Each digit of a result shows the input that one tap saw.
  const auto convolve = [](Conv1DOptions options) {
    options.filters = 1;
    options.kernel = 3;
    return Output(Conv1D(options),
                  {{"conv1d0.weight", FloatTensor({1, 1, 3}, {100, 10, 1})},
                   {"conv1d0.bias", FloatTensor({1}, {1000})}},
                  {1, 2, 3, 4, 5});
  };
  EXPECT_THAT(convolve({}), ElementsAre(1012, 1123, 1234, 1345, 1450));
  EXPECT_THAT(convolve({.stride = 2}), ElementsAre(1012, 1234, 1450));
  EXPECT_THAT(convolve({.dilation = 2}),
              ElementsAre(1013, 1024, 1135, 1240, 1350));
  EXPECT_THAT(convolve({.padding = Padding::kValid}),
              ElementsAre(1123, 1234, 1345));
  EXPECT_THAT(convolve({.stride = 3, .padding = Padding::kValid}),
              ElementsAre(1123));
  EXPECT_THAT(convolve({.padding = Padding::kCausal}),
              ElementsAre(1001, 1012, 1123, 1234, 1345));
}

TEST(GruTest, FollowsPyTorchsFormulaAndGateOrder) {
  const std::vector<float> w = {0.5, -0.3, 0.8};
  const std::vector<float> r = {-0.7, 0.4, 0.9};
  const std::vector<float> bw = {0.1, 0.2, -0.3};
  const std::vector<float> br = {-0.2, 0.3, 0.6};
  const std::vector<float> row = {1, -2, 0.5};

  const auto sigmoid = [](float x) { return 1 / (1 + std::exp(-x)); };
  std::vector<float> expected;
  float h = 0;
  for (const float x : row) {
    const float reset = sigmoid(w[0] * x + bw[0] + r[0] * h + br[0]);
    const float update = sigmoid(w[1] * x + bw[1] + r[1] * h + br[1]);
    const float fresh =
        std::tanh(w[2] * x + bw[2] + reset * (r[2] * h + br[2]));
    h = (1 - update) * fresh + update * h;
    expected.push_back(h);
  }
  EXPECT_THAT(Output(Gru({.units = 1}),
                     {{"gru0.weight_ih_l0", FloatTensor({3, 1}, w)},
                      {"gru0.weight_hh_l0", FloatTensor({3, 1}, r)},
                      {"gru0.bias_ih_l0", FloatTensor({3}, bw)},
                      {"gru0.bias_hh_l0", FloatTensor({3}, br)}},
                     row),
              Pointwise(FloatNear(1e-6F), expected));
}

TEST(MaxPoolTest, TakesWholeWindowsAndLetsNaNThrough) {
  EXPECT_THAT(Output(MaxPool(), {}, {-3, -1, 5, 4, 9}), ElementsAre(-1, 5));
  const float nan = std::numeric_limits<float>::quiet_NaN();
  EXPECT_THAT(Output(MaxPool(), {}, {nan, 1, 1, nan}),
              Each(::testing::IsNan()));
}

TEST(DenseTest, TakesItsWeightAsUnitsByWidth) {
  EXPECT_THAT(Output(Dense({.units = 2}),
                     {{"dense0.weight", FloatTensor({2, 1}, {2, 3})},
                      {"dense0.bias", FloatTensor({2}, {10, 20})}},
                     {1, -1}),
              ElementsAre(12, 23, 8, 17));
}

TEST(ReLUTest, ZeroesNegativeValues) {
  EXPECT_THAT(Output(ReLU(), {}, {-1, 0, 2}), ElementsAre(0, 0, 2));
}

TEST(MeanOverTimeTest, AveragesTrueLengthsAndGivesZerosForNoSteps) {
  const Batch batch = Unwrap(Batch::FromTensors(
      {.fields = {{"x", FloatTensor({3, 2, 1}, {1, 5, 7, 9, 9, 9}), {2, 1, 0}},
                  {"label", Tensor(DType::kI32, {3})}}}));
  Model model(batch.spec());
  const Value mean = model.Apply(MeanOverTime(), model.Input("x"));
  model.Minimize(CrossEntropy(), model.Apply(Dense({.units = 2}), mean),
                 model.Input("label"));

  const Prediction result = Unwrap(MakeTrainer(model).Predict(batch, mean));
  EXPECT_THAT(ValuesOf(result.values), ElementsAre(3, 7, 0));
  EXPECT_THAT(result.lengths, Each(1));
}

}  // namespace
}  // namespace shapeline::nn::fixtures
