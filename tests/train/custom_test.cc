// Layers and losses of a user's own. reference_test.cc has their values.
#include <gmock/gmock.h>

#include <stdexcept>

#include "custom_parts.h"
#include "fixtures.h"
#include "shapeline/testing/gradients.h"
#include "shapeline/testing/status_matchers.h"

namespace shapeline::nn::fixtures {
namespace {

using shapeline::testing::CheckGradients;
using shapeline::testing::FailsWith;
using shapeline::testing::IsOk;
using shapeline::testing::Unwrap;
using ::testing::Each;
using ::testing::ElementsAre;

// Runs `spoil` after the right backward.
class Spoiled final : public PRelu {
 public:
  explicit Spoiled(std::function<void(const LayerGradients&)> spoil,
                   bool before = false)
      : spoil_(std::move(spoil)), before_(before) {}

  void Backward(const LayerRow& row,
                const LayerGradients& gradients) const override {
    if (before_) spoil_(gradients);
    PRelu::Backward(row, gradients);
    if (!before_) spoil_(gradients);
  }

 private:
  std::function<void(const LayerGradients&)> spoil_;
  bool before_;
};

// The vector's first number for each id of a sequence that equals 1.
class CountOnes final : public CustomLayer {
 public:
  explicit CountOnes(bool equal_lengths = false,
                     LayerShapes shapes = {std::nullopt, 1})
      : equal_lengths_(equal_lengths), shapes_(std::move(shapes)) {}

  std::string Describe() const override { return "CountOnes"; }
  absl::StatusOr<LayerShapes> Shapes(
      absl::Span<const FieldSpec> /*inputs*/) const override {
    return shapes_;
  }
  bool needs_equal_lengths() const override { return equal_lengths_; }

  void Forward(const LayerRow& row, MutableTensorRef output) const override {
    output.As<float, 1>()(0) = Ones(row) * Flat(row.inputs[0])[0];
  }
  void Backward(const LayerRow& row,
                const LayerGradients& gradients) const override {
    Flat(gradients.inputs[0])[0] = Ones(row) * Flat(gradients.output)[0];
  }

 private:
  static float Ones(const LayerRow& row) {
    return static_cast<float>(
        std::ranges::count(row.inputs[1].As<int32_t, kAny>(), 1));
  }

  bool equal_lengths_;
  LayerShapes shapes_;
};

Model WithOwnLayer(const std::shared_ptr<const CustomLayer>& layer) {
  return Chain(
      {Dense({.units = 4}), MakeLayer(layer), Dense({.units = kClasses})},
      "tags");
}

TEST(CustomTest, RightGradientsPassTheCheck) {
  EXPECT_THAT(CheckGradients(PRelu(), {Noise({5, 3})}), IsOk());
  EXPECT_THAT(CheckGradients(PRelu(), {Noise({2, 4, 3})}), IsOk());
  // On the kink.
  EXPECT_THAT(CheckGradients(PRelu(), {FloatTensor({2}, {0, 0})}), IsOk());
  Array<int32_t, kAny> ids({3});
  ids(1) = 1;
  EXPECT_THAT(CheckGradients(CountOnes(), {Noise({2}), ids.tensor()}), IsOk());
  EXPECT_THAT(CheckGradients(Huber(), Noise({6}), Noise({6}, 1)), IsOk());
  EXPECT_THAT(CheckGradients(CosineDistance(), Noise({3, 2}), Noise({3, 2}, 1)),
              IsOk());
}

TEST(CustomTest, TheCheckNamesAWrongGradient) {
  const auto check = [](const Spoiled& layer) {
    return CheckGradients(layer, {Noise({5, 3})});
  };
  EXPECT_THAT(
      check(Spoiled([](const auto& d) { Flat(d.inputs[0])[7] += 0.02F; })),
      FailsWith("PRelu", "number 7 of input 0"));
  EXPECT_THAT(
      check(Spoiled([](const auto& d) { Flat(d.weights[0])[2] = NAN; })),
      FailsWith("number 2 of \"weight\""));
  EXPECT_THAT(
      check(Spoiled(
          [](const auto& d) { std::ranges::fill(Flat(d.weights[0]), 0); },
          /*before=*/true)),
      FailsWith("must add"));

  struct Halved final : Huber {
    double Forward(TensorRef output, TensorRef target) const override {
      return Huber::Forward(output, target) / 2;
    }
  };
  EXPECT_THAT(CheckGradients(Halved(), Noise({6}), Noise({6}, 1)),
              FailsWith("Huber", "of the output"));
}

TEST(CustomTest, WeightsAreNamedAndStartAsAskedAndThreadsChangeNothing) {
  const Model model = WithOwnLayer(std::make_shared<PRelu>());
  std::vector<Row> rows;
  rows.reserve(40);
  for (uint64_t i = 0; i < 40; ++i) {
    rows.push_back({static_cast<int64_t>(i % 7), i, i % 9 == 0 ? 0.0F : 1.0F});
  }
  Trainer one = MakeTrainer(model, {}, 1);
  Trainer three = MakeTrainer(model, {}, 3);
  EXPECT_THAT(WeightsOf(one).at("prelu0.weight"), Each(0.25F));
  EXPECT_EQ(ChangeInOneStep(one, MakeBatch(rows)),
            ChangeInOneStep(three, MakeBatch(rows)));
  EXPECT_THAT(WeightsOf(one).at("prelu0.weight"), Each(::testing::Ne(0.25F)));
}

TEST(CustomTest, AnExceptionIsTheErrorOfTheStepAndChangesNothing) {
  Trainer trainer = MakeTrainer(
      WithOwnLayer(std::make_shared<Spoiled>([](const auto& /*gradients*/) {
        throw std::runtime_error("no luck");
      })),
      {}, 2);
  const WeightValues before = WeightsOf(trainer);
  EXPECT_THAT(trainer.Step(MakeBatch({{3, 1}, {2, 2}})),
              FailsWith("PRelu at ", "no luck"));
  EXPECT_EQ(WeightsOf(trainer), before);
}

TEST(CustomTest, ALayerMayTurnAVectorAndIdsIntoAVector) {
  Model model(SequenceSpec());
  const Value vector = model.Apply(
      Dense({.units = 1}), model.Apply(MeanOverTime(), model.Input("x")));
  const Value count = model.Apply(MakeLayer(std::make_shared<CountOnes>()),
                                  {vector, model.Input("tags")});
  model.Minimize(CrossEntropy(), model.Apply(Dense({.units = kClasses}), count),
                 model.Input("label"));
  Trainer trainer = MakeTrainer(model);
  const Batch batch = MakeBatch({{8, 3}, {0, 4}});
  const auto tags = Unwrap(batch.tensor("tags")).row(0).As<int32_t, kAny>();
  const auto ones = static_cast<float>(std::ranges::count(tags, 1));
  ASSERT_GT(ones, 0);
  const float first =
      ValuesOf(Unwrap(trainer.Predict(batch, vector)).values)[0];
  EXPECT_THAT(ValuesOf(Unwrap(trainer.Predict(batch, count)).values),
              ElementsAre(ones * first, 0));
}

TEST(CustomTest, ShapeRulesAreCheckedWhenTheModelIsBuilt) {
  const auto apply = [](const std::shared_ptr<const CustomLayer>& layer) {
    Model model(SequenceSpec());
    model.Apply(MakeLayer(layer), {model.Input("label"), model.Input("tags")});
    return model.status();
  };
  const auto with = [&](const LayerShapes& shapes) {
    return apply(std::make_shared<CountOnes>(false, shapes));
  };
  EXPECT_THAT(apply(nullptr), FailsWith("the layer is null"));
  EXPECT_THAT(apply(std::make_shared<CountOnes>(true)),
              FailsWith("needs_equal_lengths"));
  EXPECT_THAT(with({.width = 0}), FailsWith("CountOnes at ", ".width must be"));
  EXPECT_THAT(with({.steps_of = 2, .width = 1}), FailsWith(".steps_of"));
  EXPECT_THAT(with({0, 1, {{"a", {2}}, {"a", {2}}}}),
              FailsWith("name of its own"));
  EXPECT_THAT(with({0, 1, {{"a", {kAny}}}}), FailsWith("the weight \"a\""));
  EXPECT_THAT(Chain({MakeLayer(std::make_shared<PRelu>())}, "tags").status(),
              IsOk());

  const auto minimize = [](const std::string& target) {
    Model model(SequenceSpec());
    model.Minimize(MakeLoss(std::make_shared<Huber>()),
                   model.Apply(Dense({.units = 2}), model.Input("x")),
                   model.Input(target));
    return model.status();
  };
  EXPECT_THAT(minimize("x"), FailsWith("Huber at ", "the widths differ"));
  EXPECT_THAT(minimize("label"), FailsWith("per_row"));
}

}  // namespace
}  // namespace shapeline::nn::fixtures
