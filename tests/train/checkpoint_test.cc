#include <gmock/gmock.h>

#include <filesystem>
#include <stdexcept>
#include <string>

#include "fixtures.h"
#include "shapeline/testing/files.h"
#include "shapeline/testing/status_matchers.h"

namespace shapeline::nn::fixtures {
namespace {

using shapeline::testing::FailsWith;
using shapeline::testing::IsOk;
using shapeline::testing::TempFolder;
using shapeline::testing::Unwrap;

// A run from nothing but its options, as a new process would make it.
absl::StatusOr<Progress> FitAnew(const FitOptions& options,
                                 const Model& model = Classifier(),
                                 int64_t records = 30) {
  Loader loader = Unwrap(Records(records).Shuffle().Batch(8).Open({.seed = 5}));
  return MakeTrainer(model).Fit(loader, options);
}

class CheckpointTest : public ::testing::Test {
 protected:
  // Twelve steps.
  FitOptions Options(const std::string& name = "run") const {
    return {.epochs = 3,
            .warm_up = 0.2,
            .cosine_decay = true,
            .out = folder_ / name,
            .save_every = 2};
  }

  const TempFolder folder_;
};

TEST_F(CheckpointTest, ARunBrokenAtAnyStepEndsAsAnUnbrokenOne) {
  const Progress unbroken = Unwrap(FitAnew(Options("unbroken")));
  for (int64_t last = 1; last <= unbroken.steps; ++last) {
    const std::string name = std::to_string(last);
    FitOptions breaking = Options(name);
    breaking.progress = [&](const Progress& progress) {
      if (progress.steps == last) throw std::runtime_error("power cut");
    };
    ASSERT_THAT(FitAnew(breaking), FailsWith("power cut"));
    EXPECT_FALSE(
        std::filesystem::exists(folder_ / (name + "/model.safetensors")));

    const Progress resumed = Unwrap(FitAnew(Options(name)));
    EXPECT_EQ(resumed.resumed_steps, last / 2 * 2);
    EXPECT_EQ(resumed.steps, unbroken.steps);
    EXPECT_EQ(resumed.loss, unbroken.loss);
    EXPECT_TRUE(folder_.Read(name + "/model.safetensors") ==
                folder_.Read("unbroken/model.safetensors"))
        << "broken after step " << last;
  }
}

TEST_F(CheckpointTest, AFinishedRunLeavesItsWeightsAndCanBeExtended) {
  Loader loader = Unwrap(Records(30).Shuffle().Batch(8).Open({.seed = 5}));
  Trainer trained = MakeTrainer(Classifier());
  Unwrap(trained.Fit(loader, {.steps = 3, .out = folder_ / "run"}));
  Trainer loaded = MakeTrainer(Classifier());
  ASSERT_THAT(loaded.LoadWeights(folder_ / "run/model.safetensors"), IsOk());
  EXPECT_EQ(WeightsOf(loaded), WeightsOf(trained));

  const Progress extended =
      Unwrap(FitAnew({.steps = 7, .out = folder_ / "run"}));
  EXPECT_EQ(extended.resumed_steps, 3);
  EXPECT_EQ(extended.loss, Unwrap(FitAnew({.steps = 7})).loss);
}

TEST_F(CheckpointTest, RefusesAnotherModelOrOtherData) {
  Unwrap(FitAnew(Options()));
  EXPECT_THAT(FitAnew(Options(), Chain({MeanOverTime(), Dense({.units = 3})})),
              FailsWith("cannot resume", "another model", "Gru(units=20"));
  EXPECT_THAT(FitAnew(Options(), Classifier(), 31), FailsWith("cannot resume"));
}

TEST_F(CheckpointTest, RefusesDamageAndOtherVersions) {
  const std::string name = "run/checkpoint.safetensors";
  Unwrap(FitAnew(Options()));
  const std::string sound = folder_.Read(name);

  std::string flipped = sound;
  flipped.back() ^= 1;
  folder_.Write(name, flipped);
  EXPECT_THAT(FitAnew(Options()), FailsWith(name, "damaged"));

  std::string newer = sound;
  const std::string version = R"("shapeline_format":")";
  newer.at(newer.find(version) + version.size()) = '9';
  folder_.Write(name, newer);
  EXPECT_THAT(FitAnew(Options()), FailsWith("version is \"9\""));

  folder_.Write(name, sound.substr(0, sound.size() / 2));
  EXPECT_THAT(FitAnew(Options()), FailsWith("cut short"));
}

TEST_F(CheckpointTest, RefusesAFolderThatCannotBeMade) {
  folder_.Write("run", "a file");
  EXPECT_THAT(FitAnew(Options()), FailsWith("cannot make the folder"));
}

}  // namespace
}  // namespace shapeline::nn::fixtures
