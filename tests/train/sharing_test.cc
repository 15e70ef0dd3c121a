// Shared and frozen weights, and states as values. reference_test.cc has their
// gradients.
#include <gmock/gmock.h>

#include "fixtures.h"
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
using ::testing::HasSubstr;
using ::testing::Key;
using ::testing::Pointwise;

// Three Dense layers of kWidth units, one after another.
struct ThreeLayers {
  ThreeLayers() {
    Value x = model.Input("x");
    for (Value& layer : layers)
      x = layer = model.Apply(Dense({.units = kWidth}), x);
    model.Minimize(CrossEntropy(), x, model.Input("tags"));
  }

  Model model = Model(SequenceSpec());
  std::array<Value, 3> layers;
};

TEST(SharingTest, AChainOfSharesIsOneWeightWhichFreezesAsOne) {
  ThreeLayers three;
  auto& [model, layers] = three;
  model.ShareWeights(layers[2], layers[1]);
  model.ShareWeights(layers[1], layers[0]);
  model.ShareWeights(layers[0], layers[2]);
  EXPECT_EQ(model.parameters(), 12);
  Trainer trainer = MakeTrainer(model);
  EXPECT_THAT(WeightsOf(trainer),
              ElementsAre(Key("dense0.bias"), Key("dense0.weight")));

  model.Freeze(layers[2]);
  EXPECT_EQ(model.trainable_parameters(), 0);
  EXPECT_THAT(model.Explain(),
              AllOf(HasSubstr("12 parameters, frozen"),
                    HasSubstr("shares weights with dense0, frozen")));
  EXPECT_THAT(Trainer::Create(model, TestDevice()),
              FailsWith("no weights to train"));
}

TEST(SharingTest, ABranchThatOnlyPredictsMayShareTrainedWeights) {
  ThreeLayers three;
  auto& [model, layers] = three;
  const Value again =
      model.Reapply(layers[1], model.Input("x"), model.Input("x"));
  EXPECT_THAT(model.Find("dense1_2"), IsOk());
  Trainer trainer = MakeTrainer(model);
  const Batch batch = MakeBatch({{4, 1}, {2, 2}});
  Unwrap(trainer.Step(batch));
  EXPECT_EQ(ValuesOf(Unwrap(trainer.Predict(batch, again)).values),
            ValuesOf(Unwrap(trainer.Predict(batch, layers[1])).values));
}

TEST(SharingTest, MistakesAreNamed) {
  const auto error =
      [](const std::function<void(Model&, const Value&, const Value&)>& act) {
        Model model(SequenceSpec());
        const Value x = model.Input("x");
        act(model, x, model.Apply(Dense({.units = 4}), x));
        return model.status();
      };
  using V = const Value&;
  EXPECT_THAT(
      error([](Model& m, V, V y) {
        m.ShareWeights(m.Apply(Dense({.units = 4}), y), y);
      }),
      FailsWith("ShareWeights at ", "\"weight\" is f32[4, 4]", "f32[4, 3]"));
  EXPECT_THAT(error([](Model& m, V x, V y) {
                m.ShareWeights(m.Apply(Gru({.units = 4}), x), y);
              }),
              FailsWith("no weights of the same name"));
  EXPECT_THAT(error([](Model& m, V, V y) { m.ShareWeights(y, y); }),
              FailsWith("two layers"));
  EXPECT_THAT(error([](Model& m, V x, V y) { m.Reapply(x, y, x); }),
              FailsWith("Reapply at ", "no layer leads"));
  EXPECT_THAT(error([](Model& m, V x, V y) { m.Reapply(y, x, y); }),
              FailsWith("Reapply at ", "f32[4, 4]"));
  EXPECT_THAT(error([](Model& m, V, V y) { m.Freeze(m.Apply(ReLU(), y)); }),
              FailsWith("Freeze at ", "FreezeUpTo"));
  EXPECT_THAT(error([](Model& m, V x, V) { m.FreezeUpTo(x); }),
              FailsWith("depends on none"));
  EXPECT_THAT(error([](Model& m, V, V y) { m.Apply(LastState(), y); }),
              FailsWith("a Gru or an Lstm"));
  EXPECT_THAT(error([](Model& m, V x, V y) {
                m.Apply(Lstm({.units = 4}), {x, m.Apply(MeanOverTime(), y)});
              }),
              FailsWith("initial state of f32[rows, 8]"));
  EXPECT_THAT(
      error([](Model& m, V x, V y) { m.Apply(Gru({.units = 4}), {x, y, y}); }),
      FailsWith("1 or 2 inputs"));
  EXPECT_THAT(
      error([](Model& m, V x, V y) { m.Apply(RepeatOverTime(), {x, y}); }),
      FailsWith("expected a vector"));
}

TEST(FreezingTest, AFrozenTeacherMayGiveTheTarget) {
  Model model(SequenceSpec());
  const Value x = model.Input("x");
  const Value teacher = model.Apply(Dense({.units = 2, .name = "teacher"}), x);
  model.Freeze(teacher);
  model.Minimize(MeanSquaredError(),
                 model.Apply(Dense({.units = 2, .name = "student"}), x),
                 teacher);
  Trainer trainer = MakeTrainer(model, {.optimizer = Sgd({.rate = 0.3})});
  WeightValues before = WeightsOf(trainer);
  const Batch batch = MakeBatch({{8, 1}, {8, 2}});
  for (int step = 0; step < 150; ++step) Unwrap(trainer.Step(batch));
  EXPECT_EQ(WeightsOf(trainer)["teacher.weight"], before["teacher.weight"]);
  EXPECT_THAT(WeightsOf(trainer)["student.weight"],
              Pointwise(FloatNear(1e-3F), before["teacher.weight"]));
}

TEST(FreezingTest, TakesLessMemoryAndResumesFromItsOwnCheckpointsOnly) {
  Loader loader = Unwrap(Records(12).Batch(4).Open());
  const Model whole = Classifier(loader.spec());
  Model tuned = Classifier(loader.spec());
  tuned.FreezeUpTo(Unwrap(tuned.Find("gru0")));
  // A gradient and Adam's two averages, of four bytes each.
  EXPECT_LE(Unwrap(MakeTrainer(tuned).PeakBytes(loader)),
            Unwrap(MakeTrainer(whole).PeakBytes(loader)) -
                12 * (tuned.parameters() - tuned.trainable_parameters()));

  Trainer unbroken = MakeTrainer(tuned);
  Unwrap(unbroken.Fit(loader, {.steps = 6}));
  const TempFolder folder;
  const auto fit = [&](Trainer& trainer, int64_t steps) {
    Loader own = Unwrap(Records(12).Batch(4).Open());
    return trainer.Fit(own, {.steps = steps, .out = folder / "run"});
  };
  Trainer first = MakeTrainer(tuned);
  Unwrap(fit(first, 2));
  Trainer other = MakeTrainer(whole);
  EXPECT_THAT(fit(other, 6), FailsWith("another model", "frozen"));
  Trainer second = MakeTrainer(tuned);
  EXPECT_EQ(Unwrap(fit(second, 6)).resumed_steps, 2);
  EXPECT_EQ(WeightsOf(second), WeightsOf(unbroken));
}

// Dropout makes a GPU run the layers one by one.
TEST(LastStateTest, ARowOfNoStepsPassesTheStateAndItsGradientOn) {
  Model model(SequenceSpec());
  const Value start =
      model.Apply(Embedding({.units = 16}), model.Input("label"));
  const Value end = model.Apply(
      LastState(),
      model.Apply(
          Lstm(
              {.units = 2, .layers = 2, .bidirectional = true, .dropout = 0.5}),
          {model.Input("x"), start}));
  model.Minimize(CrossEntropy(), end, model.Input("label"));
  Model direct(SequenceSpec());
  direct.Minimize(CrossEntropy(),
                  direct.Apply(Embedding({.units = 16}), direct.Input("label")),
                  direct.Input("label"));

  // Beside a row with steps, beside filler, and alone. Its label is 0.
  for (const Row& other : {Row{5, 1}, Row{5, 1, 0}, Row{0, 1}}) {
    const Batch batch = MakeBatch({{0, 0}, other});
    std::vector<float> ours = GradientsOf(model, batch)["embedding0.weight"];
    std::vector<float> plain = GradientsOf(direct, batch)["embedding0.weight"];
    ours.resize(16);
    plain.resize(16);
    EXPECT_THAT(plain, Each(::testing::Ne(0)));
    EXPECT_THAT(ours, Pointwise(FloatNear(1e-6F), plain));
  }
}

TEST(LastStateTest, AStatefulLayerStillCarriesIt) {
  Loader loader = Unwrap(TokenLanes(40, 2, 5).Open());
  const auto outputs = [&](bool reads_state) {
    Model model(loader.spec());
    const Value rnn =
        model.Apply(Gru({.units = kClasses, .stateful = true}),
                    model.Apply(Embedding({.units = 4}), model.Input("ids")));
    model.Minimize(CrossEntropy(), rnn, model.Input("next"));
    std::vector<Value> wanted = {rnn};
    if (reads_state) wanted.push_back(model.Apply(LastState(), rnn));
    Trainer trainer = MakeTrainer(model);
    std::vector<Prediction> last;
    for (const absl::StatusOr<Batch>& batch : loader.NextEpoch()) {
      last = Unwrap(trainer.Predict(Unwrap(batch), wanted));
    }
    return last;
  };
  const std::vector<Prediction> both = outputs(true);
  EXPECT_EQ(ValuesOf(both[0].values), ValuesOf(outputs(false)[0].values));
  EXPECT_EQ(ValuesOf(Tensor(both[1].values.ref().row(1))),
            ValuesOf(Tensor(
                both[0].values.ref().row(1).row(both[0].lengths[1] - 1))));
}

}  // namespace
}  // namespace shapeline::nn::fixtures
