// Models of several inputs and losses, and batches unlike those of training.
#include <gmock/gmock.h>

#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include "fixtures.h"
#include "shapeline/pipeline/sources.h"
#include "shapeline/testing/status_matchers.h"

namespace shapeline::nn::fixtures {
namespace {

using shapeline::testing::FailsWith;
using shapeline::testing::Unwrap;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Key;

// Tags each step and labels each row, over one shared layer.
Model TwoHeads(double tags_weight, double label_weight) {
  Model model(SequenceSpec());
  const Value hidden = model.Apply(Gru({.units = 4}), model.Input("x"));
  model.Minimize(CrossEntropy(), model.Apply(Dense({.units = 3}), hidden),
                 model.Input("tags"), {.weight = tags_weight});
  model.Minimize(
      CrossEntropy(),
      model.Apply(Dense({.units = 3}), model.Apply(MeanOverTime(), hidden)),
      model.Input("label"), {.weight = label_weight, .name = "class"});
  return model;
}

TEST(BranchesTest, LossesAddUpByTheirWeights) {
  const Batch batch = MakeBatch({{.length = 5, .seed = 1}, {.length = 2}});
  WeightValues tags = GradientsOf(TwoHeads(1, 0), batch);
  WeightValues label = GradientsOf(TwoHeads(0, 1), batch);
  EXPECT_THAT(tags["dense1.weight"], Each(0));
  for (const auto& [name, both] : GradientsOf(TwoHeads(2, 0.5), batch)) {
    for (size_t i = 0; i < both.size(); ++i) {
      EXPECT_NEAR(both[i], 2 * tags[name][i] + 0.5 * label[name][i], 1e-6);
    }
  }
}

TEST(BranchesTest, EachLossHasItsMetrics) {
  const std::vector<std::vector<int32_t>> tags = {{0, 2}};
  const std::vector<Array<float, kAny, kWidth>> xs(
      1, Array<float, kAny, kWidth>({2, kWidth}));
  Loader loader = Unwrap(
      Zip({FromVector(xs, {.field = "x"}), FromVector(tags, {.field = "tags"}),
           Records(1).Select("label")})
          .Batch(1)
          .Open());
  Evaluation result = Unwrap(MakeTrainer(TwoHeads(2, 0.5)).Evaluate(loader));
  EXPECT_THAT(result.metrics,
              ElementsAre(Key("class/accuracy"), Key("class/loss"),
                          Key("tags/accuracy"), Key("tags/loss")));
  EXPECT_DOUBLE_EQ(result.loss, 2 * result.metrics["tags/loss"] +
                                    0.5 * result.metrics["class/loss"]);
}

TEST(BranchesTest, NamesFollowTheStructureAndNotTheCalls) {
  const auto build = [](bool wide_first) {
    Model model(SequenceSpec());
    std::vector<Value> branches(2);
    for (const bool wide : {wide_first, !wide_first}) {
      branches[wide ? 1 : 0] =
          model.Apply(Dense({.units = wide ? 2 : 1}), model.Input("x"));
    }
    model.Minimize(CrossEntropy(), model.Apply(Concat(), branches),
                   model.Input("tags"));
    return model;
  };
  const Model model = build(true);
  EXPECT_EQ(model.Explain(), build(false).Explain());
  EXPECT_THAT(model.Find("dense2"), FailsWith("no value", "\"concat0\""));

  const std::vector<Prediction> both = Unwrap(MakeTrainer(model).Predict(
      MakeBatch({{.length = 1}}),
      {Unwrap(model.Find("dense1")), model.output()}));
  EXPECT_THAT(
      ValuesOf(both[0].values),
      ElementsAre(ValuesOf(both[1].values)[1], ValuesOf(both[1].values)[2]));
}

TEST(BranchesTest, ATargetMustNotBeLearned) {
  Model model(SequenceSpec());
  model.Minimize(MeanSquaredError(), model.Input("x"),
                 model.Apply(Dense({.units = kWidth}), model.Input("x")));
  EXPECT_THAT(model, FailsWith("depends on the weights of Dense"));
}

TEST(BranchesTest, EqualLengthsMayBePaddedDifferently) {
  const auto gradients = [](int64_t padded) {
    std::vector<float> y(2 * padded);
    std::iota(y.begin(), y.begin() + 3, 1.0F);
    y[padded] = 4;
    const Batch batch = Unwrap(Batch::FromTensors(
        {.fields = {{"x", Noise({2, 3, 1}), {3, 1}},
                    {"y", FloatTensor({2, padded, 1}, y), {3, 1}}}}));
    Model model(batch.spec());
    const Value other = model.Input("y");
    Value x = model.Apply(Dense({.units = 1}), model.Input("x"));
    x = model.Apply(Add(), {other, model.Apply(Multiply(), {x, other})});
    x = model.Apply(Dense({.units = 1}),
                    model.Apply(Concat(), {model.Input("x"), x}));
    model.Minimize(MeanSquaredError(), x, other);
    return GradientsOf(model, batch);
  };
  EXPECT_EQ(gradients(3), gradients(7));
}

TEST(BranchesTest, RowsOfNoStepsOrNoKeysGiveZeros) {
  const Batch batch = Unwrap(
      Batch::FromTensors({.fields = {{"x", Noise({2, 5, 2}), {3, 0}},
                                     {"keys", Noise({2, 5, 2}), {0, 5}}}}));
  Model model(batch.spec());
  const Value query = model.Apply(Lstm({.units = 2}), model.Input("x"));
  const Value keys = model.Apply(Gru({.units = 2}), model.Input("keys"));
  model.Minimize(MeanSquaredError(),
                 model.Apply(Attention(), {query, keys, keys}),
                 model.Input("x"));
  const Prediction result =
      Unwrap(MakeTrainer(model).Predict(batch, model.output()));
  EXPECT_THAT(ValuesOf(result.values), Each(0));
  EXPECT_THAT(result.lengths, ElementsAre(3, 0));
  for (const auto& [name, gradient] : GradientsOf(model, batch)) {
    EXPECT_THAT(gradient, Each(0)) << name;
  }
}

Batch OneField(const Shape& shape) {
  return Unwrap(Batch::FromTensors({.fields = {{"x", Noise(shape)}}}));
}

Shape ShapeAfter(const std::vector<LayerPtr>& layers, const Shape& trained,
                 const Shape& given) {
  Model model(OneField(trained).spec());
  Value x = model.Input("x");
  for (const LayerPtr& layer : layers) x = model.Apply(layer, x);
  model.Minimize(MeanSquaredError(), model.Apply(LayerNorm(), x), x);
  return Unwrap(MakeTrainer(model).Predict(OneField(given), model.output()))
      .values.shape();
}

TEST(BranchesTest, AModelOfCropsOrFramesTakesWholeRecords) {
  EXPECT_EQ(
      ShapeAfter({PixelShuffle({.scale = 2})}, {4, 8, 8, 4}, {1, 30, 17, 4}),
      Shape({1, 60, 34, 1}));
  EXPECT_EQ(ShapeAfter({Reshape({.keep = 1})}, {4, 100}, {1, 777}),
            Shape({1, 777, 1}));
  EXPECT_EQ(ShapeAfter({Reshape({.keep = 1})}, {4, 9, 8, 2}, {1, 20, 8, 2}),
            Shape({1, 20, 16}));
  EXPECT_THAT(
      [] { ShapeAfter({Reshape({.keep = 1})}, {4, 9, 8, 2}, {1, 9, 7, 2}); },
      ::testing::ThrowsMessage<std::runtime_error>(
          HasSubstr("as in training")));
}

}  // namespace
}  // namespace shapeline::nn::fixtures
