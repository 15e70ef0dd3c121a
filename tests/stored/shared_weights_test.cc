// A run with release 2's layers and losses must resume in every later release.
#include <filesystem>

#include "shapeline/shapeline.h"
#include "shapeline/testing/testing.h"
#include "tests/stored/graphs/inputs.h"
#include "tests/stored/versions.h"
#include "tests/train/custom_parts.h"

namespace shapeline::testing {
namespace {

constexpr int64_t kStepsBeforeStoring = 2;

Loader PairsOfSequences() {
  const auto ones = [](View<const int32_t, kAny> ids, View<float, kAny> mask) {
    for (int64_t i = 0; i < ids.size(); ++i) mask(i) = i == 1 ? 0 : 1;
  };
  return Unwrap(
      Zip({Ids(8), Floats(8), FromVector(Integers(8, 1, 2), {.field = "same"})})
          .Map("ids", Slice({.begin = 1}), {.into = "other"})
          .Map("ids", ones, {.into = "mask"})
          .Map("x", Frame({.length = 2}))
          .Map("x", Standardize({{0.1}, {0.3}}))
          .Shuffle()
          .Batch(3, {.pad_values = {{"x", 1}}, .pad_to_multiple = 2})
          .Open({.seed = 1}));
}

nn::Trainer TrainerWithSharedWeights(const Spec& spec) {
  nn::Model model(spec);
  const nn::Value ids = model.Input("ids");
  const nn::Value embedded = model.Apply(nn::Embedding({.units = 2}), ids);
  const nn::Value encoded = model.Apply(nn::Gru({.units = 2}), embedded);
  const nn::Value logits = model.Apply(nn::Dense({.units = 7}), encoded);
  model.ShareWeights(logits, embedded);
  model.Minimize(nn::CrossEntropy({.ignored_id = 0,
                                   .class_weights = {1, 2, 1, 1, 0.5, 1, 1},
                                   .label_smoothing = 0.1}),
                 logits, ids, {.mask = "mask"});

  const nn::Value state = model.Apply(nn::LastState(), encoded);
  const nn::Value other = model.Reapply(state, ids, model.Input("other"));
  model.Minimize(nn::BinaryCrossEntropy({.positive_weight = 2}),
                 model.Apply(nn::Dense({.units = 1, .name = "same"}),
                             model.Apply(nn::Multiply(), {state, other})),
                 model.Input("same"));

  const nn::Value frames = model.Input("x");
  nn::Value x = model.Apply(nn::Dense({.units = 2, .name = "frozen"}), frames);
  model.Freeze(x);
  x = model.Apply(nn::MakeLayer(std::make_shared<nn::fixtures::PRelu>()), x);
  x = model.Apply(nn::Gru({.units = 2, .name = "decoder"}), {x, state});
  x = model.Apply(nn::Add(),
                  {x, model.Apply(nn::RepeatOverTime(), {state, frames})});
  model.Minimize(nn::MakeLoss(std::make_shared<nn::fixtures::Huber>()), x,
                 frames);
  return Unwrap(nn::Trainer::Create(model, Unwrap(nn::CpuDevice()),
                                    {.optimizer = nn::Adam({.rate = 0.1})}));
}

nn::Progress TrainSharedWeights(const std::string& out, int64_t steps) {
  Loader loader = PairsOfSequences();
  return Unwrap(TrainerWithSharedWeights(loader.spec())
                    .Fit(loader, {.steps = steps, .out = out}));
}

void ExpectSharedWeightsToResume(const std::string& stored) {
  SCOPED_TRACE(stored);
  const TempFolder runs;
  std::filesystem::copy(stored, runs / "resumed");
  const nn::Progress resumed = TrainSharedWeights(runs / "resumed", 6);
  EXPECT_EQ(resumed.resumed_steps, kStepsBeforeStoring);
  EXPECT_THAT(resumed.warnings, ::testing::IsEmpty());
  // Processors round differently.
  EXPECT_NEAR(resumed.step_loss,
              TrainSharedWeights(runs / "unbroken", 6).step_loss, 1e-4);

  // A warning here would mean that the stored preprocessing was reworded.
  const std::string path = stored + "/model.safetensors";
  Loader loader = PairsOfSequences();
  nn::Trainer trainer = TrainerWithSharedWeights(loader.spec());
  ASSERT_THAT(trainer.LoadWeights(path), IsOk());
  EXPECT_THAT(Unwrap(trainer.Evaluate(loader)).warnings, ::testing::IsEmpty());
  const nn::SavedModel saved = Unwrap(nn::ReadSavedModel(path));
  EXPECT_EQ(Unwrap(saved.spec.Find("x")).preprocessing.size(), 2);
}

TEST(Store, ARunWithSharedWeights) {
  const TempFolder folder;
  const std::string to = StoreIn(folder) + "/shared_weights";
  if (!std::filesystem::exists(to)) {
    TrainSharedWeights(to, kStepsBeforeStoring);
    std::filesystem::remove(to + "/.lock");
  }
  ExpectSharedWeightsToResume(to);
}

TEST(Stored, RunsWithSharedWeightsResume) {
  for (const std::string& stored : StoredPaths("shared_weights"))
    ExpectSharedWeightsToResume(stored);
}

}  // namespace
}  // namespace shapeline::testing
