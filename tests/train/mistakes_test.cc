// Mistakes that elsewhere show minutes into a run, or never.
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "fixtures.h"
#include "shapeline/ops/crop.h"
#include "shapeline/ops/flip.h"
#include "shapeline/ops/frame.h"
#include "shapeline/pipeline/sources.h"
#include "shapeline/testing/status_matchers.h"

namespace shapeline::nn::fixtures {
namespace {

using shapeline::testing::FailsWith;
using shapeline::testing::IsOk;
using shapeline::testing::Unwrap;
using ::testing::ElementsAre;

Spec SpecOf(const std::vector<FieldSpec>& fields) {
  return {.fields = fields, .batched = true};
}

Model Embedded(const ValueRange& range, int64_t size,
               DType dtype = DType::kI32) {
  Model model(SpecOf({{"ids", dtype, {4, Axis::Variable("tokens")}, range}}));
  model.Apply(Embedding({.units = 2, .size = size}), model.Input("ids"));
  return model;
}

TEST(MistakeTest, IdsUpTo63IntoATableOf63) {
  EXPECT_THAT(Embedded({0, 64}, 63),
              FailsWith("Embedding(units=2, size=63) at mistakes_test.cc:",
                        "takes ids up to 62", "ids: i32[4, tokens] in [0, 64)",
                        "reach 63", ".size = 64"));
  EXPECT_THAT(Embedded({0, 128}, 127), FailsWith("reach 127"));
  EXPECT_THAT(Embedded({-1, 5}, 0), FailsWith("ids from 0 on"));
  EXPECT_EQ(Embedded({0, 64}, 0).parameters(), 64 * 2);
}

TEST(MistakeTest, InputsOfNarrowFloatsOrBool) {
  for (const DType dtype : {DType::kF16, DType::kBF16, DType::kBool}) {
    Model model(SpecOf({{"x", dtype, {4, 3}}}));
    model.Input("x");
    EXPECT_THAT(model, FailsWith("x: ", "Cast it to f32"));
  }
}

TEST(MistakeTest, IdsAreNeverNarrowedOrTakenBeyondTheTable) {
  EXPECT_THAT(Embedded({0, int64_t{1} << 32}, 0, DType::kI64),
              FailsWith("fits in 32 bits"));

  const auto batch_of = [](int64_t id) {
    Array<int64_t, 1> ids({1});
    ids(0) = id;
    return Unwrap(Batch::FromTensors({.fields = {{"ids", ids.tensor()}}}));
  };
  Model model(batch_of(65536).spec());
  const Value row = model.Apply(Embedding({.units = 1}), model.Input("ids"));
  model.Minimize(CrossEntropy(), model.Apply(Dense({.units = 65537}), row),
                 model.Input("ids"));
  Trainer trainer = MakeTrainer(model);
  EXPECT_THAT(ValuesOf(Unwrap(trainer.Predict(batch_of(65536), row)).values),
              ElementsAre(WeightsOf(trainer)["embedding0.weight"].at(65536)));
  EXPECT_THAT(trainer.Predict(batch_of(65537), row),
              FailsWith("the model takes", "in [65537, 65538)"));
}

Dataset ImagePairs() {
  using Image = Array<float, kAny, kAny, 3>;
  const std::vector<Image> images = {Image({9, 12, 3}), Image({10, 8, 3})};
  return Zip({FromVector(images, {.field = "noisy"}),
              FromVector(images, {.field = "clean"})});
}

Model Denoiser(const Dataset& pairs) {
  Model model(Unwrap(pairs.Batch(2).Open()).spec());
  model.Minimize(
      MeanSquaredError(),
      model.Apply(Conv2D({.filters = 3, .kernel = 3}), model.Input("noisy")),
      model.Input("clean"));
  return model;
}

TEST(MistakeTest, AnInputCroppedAndItsTargetNot) {
  const OpPtr crop = PairedRandomCrop({.height = 8, .width = 8});
  EXPECT_THAT(Denoiser(ImagePairs().Map("noisy", crop)),
              FailsWith("MeanSquaredError at mistakes_test.cc:",
                        "\"conv2d0\" comes from a random crop or flip, and "
                        "\"clean\" does not",
                        "one Map"));
  // Here the shapes agree, and the model would learn nothing.
  EXPECT_THAT(Denoiser(ImagePairs().Map("noisy", crop).Map("clean", crop)),
              FailsWith("different random draws"));
  EXPECT_THAT(Denoiser(ImagePairs().Map("clean", RandomFlip())),
              FailsWith("\"clean\" comes from a random crop or flip"));
  EXPECT_THAT(Denoiser(ImagePairs().Map({"noisy", "clean"}, crop)), IsOk());
}

TEST(MistakeTest, ACropMayStillBeClassified) {
  Spec spec = SequenceSpec();
  spec.fields[0].draw = 1;
  EXPECT_THAT(Classifier(spec), IsOk());
}

TEST(MistakeTest, LogitsNarrowerThanTheClassRange) {
  EXPECT_THAT(
      Chain({Dense({.units = 2})}, "tags"),
      FailsWith("CrossEntropy at fixtures.cc:", "have 2 classes",
                "tags: i32[batch<=2, steps<=8] in [0, 3)", ".units = 3"));
}

TEST(MistakeTest, AStatefulLstmOnShuffledWindows) {
  const std::vector<std::vector<int32_t>> tokens = {
      {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}};
  const Dataset text = FromVector(tokens, {.field = "ids"});
  const auto model_of = [](const Loader& loader) {
    Model model(loader.spec());
    const Value x = model.Apply(Embedding({.units = 2}), model.Input("ids"));
    model.Minimize(CrossEntropy(),
                   model.Apply(Lstm({.units = 13, .stateful = true}), x),
                   model.Input("ids"));
    return model;
  };
  Loader shuffled = Unwrap(text.Map("ids", Frame({.length = 3}))
                               .Unbatch()
                               .Shuffle()
                               .Batch(2)
                               .Open());
  EXPECT_THAT(model_of(shuffled),
              FailsWith("Lstm(units=13, stateful) at mistakes_test.cc:",
                        "these rows are shuffled", "Dataset::Lanes"));

  Loader lanes = Unwrap(text.Lanes({.rows = 2, .length = 3}).Open());
  Trainer trainer = MakeTrainer(model_of(lanes));
  EXPECT_THAT(trainer.Fit(lanes, {.epochs = 1}), IsOk());
  EXPECT_THAT(trainer.Check(shuffled), FailsWith("do not continue"));
  EXPECT_THAT(trainer.Step(FirstBatch(shuffled)), FailsWith("do not continue"));
}

TEST(MistakeTest, AVariableWidthIntoDense) {
  const auto apply = [](const LayerPtr& layer, const std::vector<Axis>& axes) {
    Model model(SpecOf({{"x", DType::kF32, axes}}));
    model.Apply(layer, model.Input("x"));
    return model;
  };
  EXPECT_THAT(apply(Dense({.units = 2}), {4, Axis::Variable("samples")}),
              FailsWith("Dense(units=2) at mistakes_test.cc:", "fixed width",
                        "x: f32[4, samples]", "Reshape({.keep = 1})"));
  EXPECT_THAT(apply(Reshape({.keep = 1}), {4, 32, Axis::Variable("width"), 3}),
              FailsWith("fixed extent for the axis width", "raise .keep to 2"));
}

TEST(MistakeTest, ValuesThatWouldNeedBroadcasting) {
  const auto apply = [](const LayerPtr& layer, const LayerPtr& first) {
    Model model(SequenceSpec());
    model.Apply(layer,
                {model.Apply(first, model.Input("x")), model.Input("x")});
    return model;
  };
  EXPECT_THAT(apply(Add(), Dense({.units = 1})),
              FailsWith("Add at", "dense0: f32[batch<=2, steps<=8, 1]",
                        "nothing is broadcast"));
  EXPECT_THAT(apply(Concat(), MeanOverTime()), FailsWith("of one rank"));
  EXPECT_THAT(apply(Attention(), ReLU()), FailsWith("3 inputs, but found 2"));
}

TEST(MistakeTest, BranchesOfUnequalLengthAreListedBeforeStepOne) {
  const Loader loader = Unwrap(Records(3).Batch(2).Open());
  Model model(loader.spec());
  const Value shorter = model.Apply(
      Conv1D({.filters = kWidth, .kernel = 2, .padding = Padding::kValid}),
      model.Input("x"));
  const Value sum = model.Apply(Add(), {shorter, model.Input("x")});
  model.Minimize(CrossEntropy(), model.Apply(MeanOverTime(), sum),
                 model.Input("label"));
  EXPECT_THAT(Trainer::Create(model, TestDevice(), loader),
              FailsWith("3 records", "Add at mistakes_test.cc:", "record \"2\"",
                        "steps of \"conv1d0\" but", "skip_bad"));
}

TEST(MistakeTest, OptionsThatCannotWork) {
  EXPECT_THAT(Chain({Gru({.units = 2, .dropout = 0.5})}),
              FailsWith("between layers"));
  EXPECT_THAT(
      Chain({Gru({.units = 2, .bidirectional = true, .stateful = true})}),
      FailsWith("exclude each other"));
  EXPECT_THAT(Chain({Lstm({.units = 2, .projection = 2})}),
              FailsWith(".projection"));
  EXPECT_THAT(Chain({Lstm({.units = 4, .groups = 3})}),
              FailsWith(".units and"));
  EXPECT_THAT(Chain({Lstm({.units = 4, .groups = 2})}),
              FailsWith("divide the width"));
  EXPECT_THAT(Chain({Dropout({.rate = 1})}), FailsWith(".rate"));
  EXPECT_THAT(Chain({LayerNorm({.epsilon = 0})}), FailsWith(".epsilon"));
  EXPECT_THAT(Chain({Conv2D({.filters = 2, .kernel = 3})}),
              FailsWith("height, width, channels"));
  EXPECT_THAT(Chain({Reshape({.keep = 1, .shape = {2, 2}})}),
              FailsWith("holds 4 numbers", "has 3"));
  EXPECT_THAT(Chain({Reshape({.keep = 2}), PixelShuffle({.scale = 2})}),
              FailsWith("multiple of 4 channels"));
  EXPECT_THAT(
      Trainer::Create(Classifier(), TestDevice(), {Sgd({.nesterov = true})}),
      FailsWith(".nesterov needs .momentum"));
}

}  // namespace
}  // namespace shapeline::nn::fixtures
