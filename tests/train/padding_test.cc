// The trainer on batches that are not padded with zeros at their ends.
#include <gmock/gmock.h>

#include <limits>

#include "fixtures.h"
#include "shapeline/pipeline/sources.h"
#include "shapeline/testing/status_matchers.h"

namespace shapeline::nn::fixtures {
namespace {

using shapeline::testing::FailsWith;
using shapeline::testing::Unwrap;

Dataset Sentences() {
  using Ids = std::vector<std::vector<int32_t>>;
  return Zip({FromVector(Ids{{1, 2, 0, 1}, {2, 1}}, {.field = "ids"}),
              FromVector(Ids{{1, 2}, {1}}, {.field = "text"})});
}

Model Recogniser(const Spec& spec) {
  Model model(spec);
  Value x = model.Apply(Embedding({.units = 4}), model.Input("ids"));
  x = model.Apply(Dense({.units = 4}), x);
  model.Minimize(Ctc({.blank = 3}), x, model.Input("text"));
  return model;
}

// Of the first batch, after the checks that come before step 1.
template <typename MakeModel>
std::vector<float> FirstGradients(const Dataset& data, const MakeModel& make) {
  Loader loader = Unwrap(data.Open());
  const Model model = make(loader.spec());
  EXPECT_EQ(Trainer::Create(model, TestDevice(), loader).status(),
            absl::OkStatus());
  std::vector<float> all;
  for (const auto& [name, values] : GradientsOf(model, FirstBatch(loader))) {
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

auto AreNear(const std::vector<float>& values) {
  return ::testing::Pointwise(::testing::FloatNear(1e-5), values);
}

TEST(PaddingTest, PadValuesAndMultiplesChangeNoGradient) {
  const auto classifier = [](const Spec& spec) { return Classifier(spec); };
  const double nan = std::numeric_limits<double>::quiet_NaN();
  EXPECT_THAT(
      FirstGradients(
          Records(3).Batch(4, {.pad_values = {{"x", nan}, {"label", -100}},
                               .pad_to_multiple = 16}),
          classifier),
      AreNear(FirstGradients(Records(3).Batch(4), classifier)));
  EXPECT_THAT(
      FirstGradients(
          Sentences().Batch(3, {.pad_values = {{"ids", -100}, {"text", -100}}}),
          Recogniser),
      AreNear(FirstGradients(Sentences().Batch(3), Recogniser)));
}

TEST(PaddingTest, LabelsMayComeFromMapBatch) {
  const auto copy = [](View<const int32_t, kAny, kAny> in,
                       View<int32_t, kAny, kAny> out) {
    std::ranges::copy(in, out.begin());
  };
  EXPECT_THAT(FirstGradients(Sentences().Batch(2).MapBatch(
                                 "text", copy, {.range = ValueRange{0, 3}}),
                             Recogniser),
              AreNear(FirstGradients(Sentences().Batch(2), Recogniser)));
}

TEST(PaddingTest, WhatCannotBeMaskedIsRefused) {
  const Dataset left = Records(3).Batch(3, {.pad_left = true});
  EXPECT_THAT(Model(left.spec()),
              FailsWith("Model at padding_test.cc", "unset `pad_left`"));
  EXPECT_THAT(Model(Records(3).Pack({.length = 32, .rows = 1}).spec()),
              FailsWith("the batches are packed"));
  Loader loader = Unwrap(left.Open());
  EXPECT_THAT(MakeTrainer(Classifier()).Step(FirstBatch(loader)),
              FailsWith("unset `pad_left`"));
}

}  // namespace
}  // namespace shapeline::nn::fixtures
