#include <gmock/gmock.h>

#include <string>

#include "fixtures.h"
#include "shapeline/testing/status_matchers.h"

namespace shapeline::nn::fixtures {
namespace {

using shapeline::testing::FailsWith;
using shapeline::testing::IsOk;
using shapeline::testing::Unwrap;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;

absl::StatusOr<Trainer> Create(const Model& model) {
  return Trainer::Create(model, TestDevice());
}

// A model that takes this one field.
Model Taking(const FieldSpec& field) {
  Model model({.fields = {field}, .batched = true});
  model.Input(field.name);
  return model;
}

TEST(ModelTest, ExplainsEveryLayerWithItsSpecAndParameters) {
  const Model model = Classifier();
  const std::string text = model.Explain();
  EXPECT_THAT(
      text,
      ContainsRegex("Conv1D.filters=8, kernel=3, stride=2, same.\n +conv1d0"));
  EXPECT_THAT(text,
              HasSubstr("conv1d0: f32[batch<=2, steps<=4, 8], 80 parameters"));
  EXPECT_THAT(text,
              HasSubstr("gru0: f32[batch<=2, steps<=4, 20], 4320 parameters"));
  EXPECT_THAT(text, HasSubstr("dense0: f32[batch<=2, 3], 63 parameters"));
  EXPECT_THAT(text, HasSubstr("CrossEntropy of dense0 against label"));
  EXPECT_EQ(model.parameters(), 80 + 4320 + 63);

  const std::vector<Diagram::Box> boxes = model.diagram().boxes;
  ASSERT_EQ(boxes.back().inputs.size(), 2);
  EXPECT_THAT(boxes[boxes.back().inputs[0]].lines[0], HasSubstr("dense0:"));
  EXPECT_THAT(boxes[boxes.back().inputs[1]].lines[0], HasSubstr("label:"));
}

TEST(ModelTest, DoesNotDependOnTheOrderOfSiblingCalls) {
  Model target_first(SequenceSpec());
  const Value tags = target_first.Input("tags");
  target_first.Minimize(
      CrossEntropy(),
      target_first.Apply(Dense({.units = 3}), target_first.Input("x")), tags);
  EXPECT_EQ(target_first.Explain(),
            Chain({Dense({.units = 3})}, "tags").Explain());
}

TEST(ModelTest, CarriesItsFirstErrorWithTheUsersLine) {
  Model model(SequenceSpec());
  const std::string line = std::to_string(__LINE__ + 1);
  const Value missing = model.Input("mel");
  model.Minimize(CrossEntropy(), model.Apply(Dense({}), missing), missing);

  const auto is_first_error =
      FailsWith("model_test.cc:" + line, "no field \"mel\"", "\"label\"");
  EXPECT_THAT(model, is_first_error);
  EXPECT_THAT(Create(model), is_first_error);
  EXPECT_THAT(model.Explain(), HasSubstr("no field \"mel\""));
}

TEST(ModelTest, RefusesInputsThatItCannotTake) {
  EXPECT_THAT(Model(Records(3).spec()), FailsWith("not batched"));
  EXPECT_THAT(Taking({"video", DType::kF32, {4, 5, 6, 7, 3}}),
              FailsWith("at most two axes", "video: f32[4, 5, 6, 7, 3]"));
  EXPECT_THAT(Taking({"id", DType::kI64, {4}}),
              FailsWith("id: i64[4]", ".range"));
  EXPECT_THAT(Taking({"text", DType::kString, {4}}),
              FailsWith("found text: string[4]"));
}

TEST(ModelTest, RefusesBadOptions) {
  EXPECT_THAT(Chain({Dense({})}), FailsWith("Dense", ".units", "is 0"));
  EXPECT_THAT(Chain({Gru({.units = 2, .layers = -1})}), FailsWith(".layers"));
  EXPECT_THAT(Chain({Conv1D({.filters = 2, .kernel = 3, .stride = 0})}),
              FailsWith(".stride"));
  EXPECT_THAT(Chain({nullptr}), FailsWith("null"));
  EXPECT_THAT(Chain({Dense({.units = 3}), Gru({.units = 3, .name = "dense0"})}),
              FailsWith("\"dense0\" is taken"));
}

TEST(ModelTest, RefusesLayersThatDoNotFitTheirInput) {
  EXPECT_THAT(
      Chain({MeanOverTime(), Gru({.units = 2})}),
      FailsWith("Gru(units=2) at fixtures.cc",
                "expected f32[rows, steps, width]", "f32[batch<=2, 3]"));
  EXPECT_THAT(
      Chain({Conv1D({.filters = 2, .kernel = 9, .padding = Padding::kValid})}),
      FailsWith("spans 9 steps", "steps<=8", "kSame"));

  Model model(SequenceSpec());
  model.Apply(Dense({.units = 2}), model.Input("label"));
  EXPECT_THAT(model, FailsWith("expected f32", "label: i32"));
}

TEST(ModelTest, RefusesLogitsNarrowerThanTheClassRange) {
  EXPECT_THAT(Chain({MeanOverTime(), Dense({.units = 2})}),
              FailsWith("2 classes", "in [0, 3)", ".units = 3"));
  EXPECT_THAT(Chain({MeanOverTime(), Dense({.units = 4})}), IsOk());
}

TEST(ModelTest, RefusesATargetOfTheWrongKind) {
  EXPECT_THAT(Chain({Dense({.units = 2})}, "x"), FailsWith(".units = 3"));
  EXPECT_THAT(Chain({Dense({.units = 3})}, "label"), FailsWith("MeanOverTime"));

  Spec spec = SequenceSpec();
  spec.fields[2].axes[1] = 20;
  EXPECT_THAT(Chain({Dense({.units = 3})}, "tags", spec),
              FailsWith("never equally long"));
}

TEST(ModelTest, RefusesAnotherModelsValue) {
  Model model(SequenceSpec());
  model.Input("x");
  model.Apply(ReLU(), Model(SequenceSpec()).Input("x"));
  EXPECT_THAT(model, FailsWith("not one of this model's"));
}

TEST(ModelTest, MustHaveLossesThatReachAllItsWeights) {
  EXPECT_THAT(Create(Model(SequenceSpec())), FailsWith("no loss"));
  EXPECT_THAT(Create(Chain({MeanOverTime()})), FailsWith("no weights"));

  Model model = Classifier();
  model.Apply(Dense({.units = 7}), model.Input("x"));
  EXPECT_THAT(Create(model), FailsWith("Dense(units=7)", "never be trained"));
  model.Minimize(CrossEntropy(), model.output(), model.Input("label"));
  EXPECT_THAT(model, FailsWith("\"label\" is taken"));
}

}  // namespace
}  // namespace shapeline::nn::fixtures
