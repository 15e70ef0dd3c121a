#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <vector>

#include "fixtures.h"
#include "shapeline/ops/encode.h"
#include "shapeline/pipeline/sources.h"
#include "shapeline/testing/files.h"
#include "shapeline/testing/status_matchers.h"

namespace shapeline::nn::fixtures {
namespace {

using shapeline::testing::FailsWith;
using shapeline::testing::IsOk;
using shapeline::testing::TempFolder;
using shapeline::testing::Unwrap;
using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::Ge;
using ::testing::Key;
using ::testing::Le;
using ::testing::Pointwise;

Batch OneRow(const Tensor& x, int32_t label) {
  Array<int32_t, 1> labels({1});
  labels(0) = label;
  return Unwrap(
      Batch::FromTensors({.fields = {{"x", x}, {"label", labels.tensor()}}}));
}

double NormOf(const WeightValues& weights) {
  double sum = 0;
  for (const auto& [name, values] : weights) {
    for (const float value : values) sum += value * value;
  }
  return std::sqrt(sum);
}

TEST(TrainerTest, AdamMatchesValuesWorkedByHand) {
  const Batch batch = OneRow(FloatTensor({1, 1}, {0}), 0);
  Trainer trainer = MakeTrainer(
      Chain({Dense({.units = 2})}, "label", batch.spec()),
      {.optimizer =
           Adam({.rate = 1, .beta1 = 0.5, .beta2 = 0.75, .epsilon = 0.5})});
  ASSERT_THAT(
      trainer.SetWeights({{"dense0.weight", Tensor(DType::kF32, {2, 1})},
                          {"dense0.bias", Tensor(DType::kF32, {2})}}),
      IsOk());

  // g = -0.5, so the step is 0.5 / (0.5 + 0.5).
  EXPECT_NEAR(Unwrap(trainer.Step(batch)), std::log(2), 1e-6);
  EXPECT_THAT(WeightsOf(trainer)["dense0.bias"],
              Pointwise(FloatNear(1e-6F), {0.5F, -0.5F}));

  // g = -1 / (1 + e) = -0.268941. The corrected averages are then
  // m = -0.259471 / 0.75 = -0.345961 and v = 0.064957 / 0.4375 = 0.148474,
  // so half a step is 0.5 * 0.345961 / (0.385323 + 0.5) = 0.195387.
  EXPECT_NEAR(Unwrap(trainer.Step(batch, {.rate_scale = 0.5})), 0.313262, 1e-6);
  EXPECT_THAT(WeightsOf(trainer)["dense0.bias"],
              Pointwise(FloatNear(1e-5F), {0.695387F, -0.695387F}));
}

TEST(TrainerTest, ClipsOnlyGradientsBeyondTheNorm) {
  const Model model = Classifier();
  const Batch batch = MakeBatch({{.length = 6}});
  const WeightValues whole = GradientsOf(model, batch);
  const double norm = NormOf(whole);
  EXPECT_NEAR(NormOf(GradientsOf(model, batch, norm / 4)), norm / 4, 1e-5);
  EXPECT_EQ(GradientsOf(model, batch, norm * 4), whole);
}

TEST(TrainerTest, WeightsHavePyTorchsNamesShapesAndInitialRange) {
  Trainer trainer = MakeTrainer(Chain({Conv1D({.filters = 64, .kernel = 12}),
                                       Gru({.units = 16, .name = "rnn"}),
                                       MeanOverTime(), Dense({.units = 3})}));
  const auto weights = Unwrap(trainer.Weights());
  EXPECT_THAT(weights,
              ElementsAre(Key("conv1d0.bias"), Key("conv1d0.weight"),
                          Key("dense0.bias"), Key("dense0.weight"),
                          Key("rnn.bias_hh_l0"), Key("rnn.bias_ih_l0"),
                          Key("rnn.weight_hh_l0"), Key("rnn.weight_ih_l0")));
  const auto expect = [&](const char* name, const Shape& shape, float bound) {
    EXPECT_EQ(weights.at(name).shape(), shape) << name;
    const std::vector<float> values = ValuesOf(weights.at(name));
    EXPECT_THAT(values, Each(AllOf(Ge(-bound), Le(bound)))) << name;
    EXPECT_GT(std::ranges::max(values), 0.8 * bound) << name;
  };
  expect("conv1d0.weight", {64, 3, 12}, 1 / 6.0F);
  expect("rnn.weight_ih_l0", {48, 64}, 1 / 4.0F);
  expect("dense0.weight", {3, 16}, 1 / 4.0F);
}

TEST(TrainerTest, ResultsFollowTheSeedAndNotTheThreads) {
  std::vector<Row> rows(50);
  for (int index = 0; index < std::ssize(rows); ++index) {
    rows[index] = {.length = 20 + index, .seed = 1U + index};
  }
  const Batch batch = MakeBatch(rows);
  const auto train = [&](uint64_t seed, int threads) {
    Trainer trainer = MakeTrainer(Classifier(), {.seed = seed}, threads);
    for (int step = 0; step < 3; ++step) Unwrap(trainer.Step(batch));
    return WeightsOf(trainer);
  };
  EXPECT_EQ(train(1, 1), train(1, 2));
  EXPECT_EQ(train(1, 1), train(1, 8));
  EXPECT_NE(train(1, 1), train(2, 1));
}

TEST(TrainerTest, ALayerWiderThanATileIsComputedWhole) {
  constexpr int64_t kUnits = 700;
  const Model model = Chain({Dense({.units = kUnits})}, "tags");
  Trainer trainer = MakeTrainer(model, {}, 2);
  const Batch batch = MakeBatch({{.length = 200}});
  const auto x = Unwrap(batch.tensor("x")).As<float, 1, kAny, kWidth>();
  WeightValues weights = WeightsOf(trainer);

  std::vector<float> expected;
  for (int64_t step = 0; step < x.extent(1); ++step) {
    for (int64_t unit = 0; unit < kUnits; ++unit) {
      float& sum = expected.emplace_back(weights["dense0.bias"][unit]);
      for (int64_t i = 0; i < kWidth; ++i) {
        sum += weights["dense0.weight"][unit * kWidth + i] * x(0, step, i);
      }
    }
  }
  EXPECT_THAT(ValuesOf(Unwrap(trainer.Predict(batch, model.output())).values),
              Pointwise(FloatNear(1e-5F), expected));
}

TEST(TrainerTest, ALossThatIsNotFiniteNamesTheRecordsAndChangesNothing) {
  Trainer trainer = MakeTrainer(Classifier(), {.max_magnitude = 0});
  const WeightValues before = WeightsOf(trainer);
  const Batch batch = MakeBatch(
      {{.length = 4},
       {.length = 4, .weight = 0},
       {.length = 4, .scale = std::numeric_limits<float>::quiet_NaN()}});
  EXPECT_THAT(trainer.Step(batch),
              FailsWith("not finite", "records \"0\", \"2\";"));
  EXPECT_EQ(WeightsOf(trainer), before);
}

TEST(TrainerTest, ABatchOfFillerChangesNothing) {
  Trainer trainer = MakeTrainer(Classifier());
  Unwrap(trainer.Step(MakeBatch({{.length = 4}})));
  const WeightValues before = WeightsOf(trainer);
  EXPECT_EQ(Unwrap(trainer.Step(MakeBatch({{.length = 4, .weight = 0}}))), 0);
  EXPECT_EQ(WeightsOf(trainer), before);
}

TEST(TrainerTest, RefusesBatchesThatDoNotFitTheWeights) {
  Trainer trainer = MakeTrainer(Classifier());
  const Tensor long_row(DType::kF32, {1, 1000, kWidth});
  EXPECT_THAT(trainer.Step(OneRow(long_row, 2)), IsOk());
  EXPECT_THAT(trainer.Step(OneRow(long_row, 3)),
              FailsWith("takes label: i32[rows] in [0, 3)", "in [3, 4)"));
  EXPECT_THAT(trainer.Step(OneRow(Tensor(DType::kF32, {1, 5, 4}), 0)),
              FailsWith("takes x: f32[rows, steps, 3]", "5, 4]"));
  Loader unbatched = Unwrap(Records(3).Open());
  EXPECT_THAT(trainer.Evaluate(unbatched), FailsWith("not batched"));
}

TEST(TrainerTest, RefusesIdsOfAnotherVocabulary) {
  const auto open = [](const std::vector<std::string>& tokens) {
    const Dataset labels =
        FromVector(tokens, {.field = "label"})
            .Map("label", Encode(Unwrap(Vocabulary::Create(tokens))));
    return Unwrap(Zip({Records(2).Select("x"), labels}).Batch(2).Open());
  };
  Trainer trainer = MakeTrainer(Classifier(open({"no", "yes"}).spec()));
  Loader same = open({"no", "yes"});
  Loader swapped = open({"yes", "no"});
  EXPECT_THAT(trainer.Evaluate(same), IsOk());
  EXPECT_THAT(trainer.Evaluate(swapped), FailsWith("one vocabulary"));
}

TEST(TrainerTest, RefusesBadOptions) {
  const auto create = [](const TrainerOptions& options) {
    return Trainer::Create(Classifier(), TestDevice(), options);
  };
  EXPECT_THAT(create({.optimizer = Adam({.rate = 0})}), FailsWith(".rate"));
  EXPECT_THAT(create({.optimizer = Adam({.beta2 = 1})}), FailsWith(".beta2"));
  EXPECT_THAT(create({.optimizer = nullptr}), FailsWith(".optimizer"));
  EXPECT_THAT(create({.clip = -1}), FailsWith(".clip"));
  EXPECT_THAT(CpuDevice({.threads = -1}), FailsWith(".threads"));
  EXPECT_THAT(Unwrap(create({})).Step(MakeBatch({{}}), {.rate_scale = -1}),
              FailsWith(".rate_scale"));
}

TEST(TrainerTest, PredictsWithoutTargets) {
  Model model = Classifier();
  Trainer trainer = MakeTrainer(model);
  const Batch batch = Unwrap(Batch::FromTensors(
      {.fields = {{"x", Tensor(DType::kF32, {5, 30, kWidth})}}}));
  EXPECT_EQ(Unwrap(trainer.Predict(batch, model.output())).values.shape(),
            Shape({5, kClasses}));
  EXPECT_THAT(trainer.Step(batch), FailsWith("no field \"label\""));
  EXPECT_THAT(trainer.Predict(batch, Classifier().output()),
              FailsWith("not one of this model's"));
}

TEST(TrainerTest, EvaluateAveragesRecordsAndNotBatches) {
  // Logits that are the mean of "x" choose every label rightly.
  const Model model = Chain({MeanOverTime(), Dense({.units = kClasses})});
  Trainer trainer = MakeTrainer(model);
  const auto evaluate = [&](float first_bias, int64_t batch_size) {
    EXPECT_THAT(trainer.SetWeights(
                    {{"dense0.weight",
                      FloatTensor({3, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 1})},
                     {"dense0.bias", FloatTensor({3}, {first_bias, 0, 0})}}),
                IsOk());
    Loader loader = Unwrap(Records(10).Batch(batch_size).Open());
    return Unwrap(trainer.Evaluate(loader));
  };
  EXPECT_EQ(evaluate(0, 4).metrics["accuracy"], 1);
  EXPECT_EQ(evaluate(5, 4).metrics["accuracy"], 0.4);
  EXPECT_EQ(evaluate(5, 4).rows, 10);
  EXPECT_NEAR(evaluate(5, 4).loss, evaluate(5, 1).loss, 1e-6);
}

TEST(TrainerTest, PeakBytesHoldsTheWeightsAndGrowsWithTheBatch) {
  const Model model = Classifier();
  const auto peak = [&](int64_t batch_size) {
    const Loader loader = Unwrap(Records(64).Batch(batch_size).Open());
    return Unwrap(MakeTrainer(model).PeakBytes(loader));
  };
  // Weights, gradients and Adam's two averages, of four bytes each.
  const int64_t lasting = 16 * model.parameters();
  EXPECT_GT(peak(8), lasting);
  // No ratio holds, since cuDNN's workspace hardly depends on the rows. Each
  // row has 2 steps or more of the Gru's 20 outputs, and their gradient.
  EXPECT_GT(peak(64) - peak(8), 56 * 2 * 20 * 2 * 4);
}

TEST(TrainerTest, SavesAndLoadsItsWeights) {
  const TempFolder folder;
  Trainer saved = MakeTrainer(Classifier(), {.seed = 1});
  Trainer loaded = MakeTrainer(Classifier(), {.seed = 2});
  ASSERT_THAT(saved.SaveWeights(folder / "model"), IsOk());
  ASSERT_THAT(loaded.LoadWeights(folder / "model"), IsOk());
  EXPECT_EQ(WeightsOf(loaded), WeightsOf(saved));

  const std::string bytes = folder.Read("model");
  for (const size_t size :
       {size_t{0}, size_t{5}, size_t{99}, bytes.size() - 1}) {
    EXPECT_THAT(loaded.LoadWeights(folder.Write("cut", bytes.substr(0, size))),
                FailsWith("truncated"));
  }
  EXPECT_THAT(loaded.LoadWeights(folder / "none"), FailsWith("cannot read"));
  EXPECT_THAT(saved.SaveWeights(folder / "none/model"),
              FailsWith("cannot write"));
}

TEST(TrainerTest, RefusesWeightsOfAnotherModel) {
  Trainer trainer = MakeTrainer(Classifier());
  auto weights = Unwrap(trainer.Weights());
  weights["extra"] = Tensor();
  EXPECT_THAT(trainer.SetWeights(weights), FailsWith("no weight \"extra\""));
  weights["dense0.bias"] = Tensor(DType::kF32, {4});
  EXPECT_THAT(trainer.SetWeights(weights), FailsWith("f32[3], but is f32[4]"));
  weights.erase("dense0.bias");
  EXPECT_THAT(trainer.SetWeights(weights),
              FailsWith("\"dense0.bias\" is missing"));
}

}  // namespace
}  // namespace shapeline::nn::fixtures
