// Files that a release wrote must open in every later one, so the folders here
// are never rewritten. For a new version of a format, add a folder:
//
//   SHAPELINE_STORE_IN=tests/stored/version2 stored_test
//   --gtest_filter='Store.*'
#include <filesystem>

#include "shapeline/shapeline.h"
#include "shapeline/testing/testing.h"
#include "tests/stored/versions.h"

namespace shapeline::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

constexpr char kText[] = "a façade, a café: a café's façade faced a cad's café";
constexpr int64_t kStoredSteps = 3;

Dataset Text() { return FromVector(std::vector<std::string>{kText}); }

Vocabulary Letters() {
  return Unwrap(
      FitVocabulary(Text(), "value",
                    {.vocabulary = {.unit = TokenUnit::kCharacter,
                                    .normalization = Normalization::kNfc,
                                    .unknown = true}}));
}

// With all that a checkpoint holds: a vocabulary, dropout, carried state and
// Adam's.
nn::Progress Train(const std::string& out, int64_t steps,
                   const nn::ValidationOptions& validation = {}) {
  Loader loader =
      Unwrap(Text()
                 .Map("value", Encode(Letters()))
                 .Map("value", ShiftTargets(), {.into = {"ids", "next"}})
                 .Select({"ids", "next"})
                 .Lanes({.rows = 2, .length = 5})
                 .Open({.seed = 1}));
  nn::Model model(loader.spec());
  nn::Value x = model.Apply(nn::Embedding({.units = 2}), model.Input("ids"));
  x = model.Apply(
      nn::Lstm({.units = 2, .layers = 2, .dropout = 0.3, .stateful = true}), x);
  model.Minimize(nn::CrossEntropy(),
                 model.Apply(nn::Dense({.units = Letters().size()}), x),
                 model.Input("next"));
  nn::Trainer trainer = Unwrap(nn::Trainer::Create(
      model, Unwrap(nn::CpuDevice()), {.optimizer = nn::Adam({.rate = 0.1})}));
  return Unwrap(trainer.Fit(loader, {.steps = steps,
                                     .out = out,
                                     .metadata = {{"by", "a release"}},
                                     .validation = validation}));
}

Dataset Clips(const std::string& folder) {
  return ListFiles(folder + "/*.wav", {.field = "audio"})
      .Map("audio", DecodeAudio({.rate = 16000}))
      .Batch(2);
}

void Store(const std::string& to) {
  Train(to, kStoredSteps);
  std::filesystem::remove(to + "/.lock");
  ASSERT_THAT(SaveVocabulary(to + "/vocabulary.txt", Letters()), IsOk());
  const TempFolder corpus;
  corpus.WriteWav("a.wav", Tone(440, 30));
  corpus.WriteWav("b.wav", Tone(440, 20));
  ASSERT_THAT(Unwrap(Clips(corpus.path()).Open()).SaveIndex(to + "/index"),
              IsOk());
}

void ExpectWhole(const std::string& stored) {
  EXPECT_EQ(Unwrap(LoadVocabulary(stored + "/vocabulary.txt")), Letters());

  const Loader clips =
      Unwrap(Clips("nowhere").Open({.trusted_index = stored + "/index"}));
  const BatchLayout planned = Unwrap(clips.Plan(0, 0));
  EXPECT_THAT(planned.keys(), ElementsAre("a", "b"));
  EXPECT_THAT(planned.lengths("audio"), ElementsAre(30, 20));

  const nn::SavedModel saved =
      Unwrap(nn::ReadSavedModel(stored + "/model.safetensors"));
  EXPECT_EQ(Unwrap(saved.spec.Find("ids")).vocabulary, Letters());
  EXPECT_THAT(saved.metadata, ElementsAre(Pair("by", "a release")));
  EXPECT_EQ(saved.weights.at("lstm0.weight_hh_l1").shape(), (Shape{8, 2}));

  const TempFolder runs;
  std::filesystem::copy(stored, runs / "resumed");
  const nn::Progress resumed = Train(runs / "resumed", 7);
  EXPECT_EQ(resumed.resumed_steps, kStoredSteps);
  // Processors round differently.
  EXPECT_NEAR(resumed.step_loss, Train(runs / "unbroken", 7).step_loss, 1e-4);
}

TEST(Store, WritesWhatThisReleaseReads) {
  const TempFolder folder;
  const std::string to = StoreIn(folder);
  Store(to);
  ExpectWhole(to);
}

// After each step it scores the next of 4, 2, 3, 3 and so on, from `step`.
nn::ValidationOptions BestAfterOneStep(int step) {
  return {.every = 1,
          .patience = 4,
          .score = [step](std::map<std::string, double>& metrics) mutable {
            metrics["loss"] = step == 0 ? 4 : step == 1 ? 2 : 3;
            ++step;
            return absl::OkStatus();
          }};
}

TEST(Store, AValidatedRun) {
  const TempFolder folder;
  const std::string to = StoreIn(folder) + "/validated";
  if (std::filesystem::exists(to)) return;
  Train(folder / "run", 3, BestAfterOneStep(0));
  std::filesystem::create_directory(to);
  std::filesystem::copy(folder / "run/checkpoint.safetensors", to);
}

TEST(Stored, AValidatedRunKeepsItsBestModelAndItsPatience) {
  for (const std::string& stored : StoredPaths("validated")) {
    const TempFolder runs;
    std::filesystem::copy(stored, runs / "resumed");
    const nn::Progress resumed =
        Train(runs / "resumed", 9, BestAfterOneStep(4));
    EXPECT_EQ(resumed.resumed_steps, 3);
    EXPECT_EQ(resumed.steps, 5);
    EXPECT_THAT(resumed.warnings, ElementsAre());
    Train(runs / "one_step", 1);
    const auto first_weight = [](const std::string& path) {
      const nn::SavedModel saved = Unwrap(nn::ReadSavedModel(path));
      return saved.weights.at("dense0.bias").ref().As<float, kAny>()(0);
    };
    EXPECT_NEAR(first_weight(runs / "resumed/model.safetensors"),
                first_weight(runs / "one_step"), 1e-4);
  }
}

Statistics TwoMeans() { return {{0.1, -2}, {1.0 / 3, 0}, 5}; }

TEST(Store, Statistics) {
  const TempFolder folder;
  EXPECT_THAT(SaveStatistics(StoreIn(folder) + "/statistics.json", TwoMeans()),
              IsOk());
}

TEST(Stored, StatisticsOpenWhole) {
  for (const std::string& path : StoredPaths("statistics.json")) {
    EXPECT_EQ(Unwrap(LoadStatistics(path)), TwoMeans());
  }
}

TEST(Stored, Version1OpensWhole) { ExpectWhole(SHAPELINE_STORED "/version1"); }
TEST(Stored, Version2OpensWhole) { ExpectWhole(SHAPELINE_STORED "/version2"); }

}  // namespace
}  // namespace shapeline::testing
