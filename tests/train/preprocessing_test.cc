// A saved model knows how its inputs were made.
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "fixtures.h"
#include "shapeline/ops/crop.h"
#include "shapeline/ops/log_mel.h"
#include "shapeline/ops/normalize.h"
#include "shapeline/ops/resample.h"
#include "shapeline/ops/spec_augment.h"
#include "shapeline/pipeline/sources.h"
#include "shapeline/testing/files.h"
#include "shapeline/testing/status_matchers.h"
#include "shapeline/train/saved_model.h"

namespace shapeline::nn::fixtures {
namespace {

using shapeline::testing::FailsWith;
using shapeline::testing::IsOk;
using shapeline::testing::TempFolder;
using shapeline::testing::Unwrap;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;

Dataset OneClip(int rate, const std::vector<OpPtr>& ops) {
  std::vector<Array<float, kAny>> clips;
  std::ranges::copy(ValuesOf(Noise({1600})),
                    clips.emplace_back(Shape{1600}).view().begin());
  Dataset clip = FromVector(clips, {.field = "audio", .rate = rate});
  for (const OpPtr& op : ops) clip = clip.Map("audio", op);
  return Zip({clip.Rename("audio", "x"),
              FromVector(std::vector{1}, {.field = "label"})});
}

TEST(PreprocessingTest, ADifferenceIsReportedAndAugmentationIsNone) {
  const TempFolder folder;
  const OpPtr mel = LogMel({.bins = 8});
  const auto model_of = [](const Spec& spec) {
    return Chain({MeanOverTime(), Dense({.units = 2})}, "label", spec);
  };
  Loader train =
      Unwrap(OneClip(8000, {CenterCrop({.length = 800}), mel, Normalize(),
                            SpecAugment({.max_bins = 2})})
                 .Batch(1)
                 .Open());
  EXPECT_THAT(Unwrap(MakeTrainer(model_of(train.spec()))
                         .Fit(train, {.steps = 1, .out = folder.path()}))
                  .warnings,
              ElementsAre());

  const SavedModel saved = Unwrap(ReadSavedModel(folder.path()));
  const Model model = model_of(saved.spec);
  Trainer trainer = MakeTrainer(model);
  ASSERT_THAT(trainer.SetWeights(saved.weights), IsOk());
  for (const Dataset& alike :
       {OneClip(8000, {mel, Normalize()}),
        OneClip(16000, {Resample({.rate = 8000}), mel, Normalize()})}) {
    EXPECT_THAT(trainer.PredictOne(alike, model.output()), IsOk());
  }
  EXPECT_THAT(trainer.PredictOne(Noise({5, 8}), model.output()), IsOk());

  const auto warned = ElementsAre(ContainsRegex(
      "\"x\" was made by .LogMel.* at 8000 Hz > Normalize.*, but this one"));
  for (const Dataset& other :
       {OneClip(8000, {mel}), OneClip(16000, {mel, Normalize()})}) {
    Loader loader = Unwrap(other.Batch(1).Open());
    EXPECT_THAT(Unwrap(trainer.Evaluate(loader)).warnings, warned);
    EXPECT_THAT(
        Unwrap(trainer.Predict(FirstBatch(loader), model.output())).warnings,
        warned);
    EXPECT_THAT(trainer.PredictOne(other, model.output()),
                FailsWith("was made by"));

    // Also where the model is made from the new data's spec.
    Trainer loaded = MakeTrainer(model_of(loader.spec()));
    ASSERT_THAT(loaded.LoadWeights(folder / "model.safetensors"), IsOk());
    EXPECT_THAT(Unwrap(loaded.Evaluate(loader)).warnings, warned);
    Trainer tuned = MakeTrainer(model_of(loader.spec()));
    Unwrap(tuned.LoadWeights(folder.path(), {}));
    EXPECT_THAT(Unwrap(tuned.Fit(loader, {.steps = 1})).warnings, warned);
    EXPECT_THAT(Unwrap(tuned.Evaluate(loader)).warnings, ElementsAre());
  }
}

}  // namespace
}  // namespace shapeline::nn::fixtures
