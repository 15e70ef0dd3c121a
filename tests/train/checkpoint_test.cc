#include <gmock/gmock.h>

#include <atomic>
#include <cmath>
#include <filesystem>
#include <stdexcept>
#include <string>

#include "fixtures.h"
#include "random_kills.h"
#include "shapeline/testing/files.h"
#include "shapeline/testing/status_matchers.h"
#include "shapeline/train/saved_model.h"

namespace shapeline::nn::fixtures {
namespace {

using shapeline::testing::FailsWith;
using shapeline::testing::IsOk;
using shapeline::testing::TempFolder;
using shapeline::testing::Unwrap;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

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
    EXPECT_EQ(resumed.resumed_steps, last);
    EXPECT_EQ(resumed.steps, unbroken.steps);
    EXPECT_EQ(resumed.loss, unbroken.loss);
    EXPECT_TRUE(folder_.Read(name + "/model.safetensors") ==
                folder_.Read("unbroken/model.safetensors"))
        << "broken after step " << last;
  }
}

// With all that a checkpoint must restore: dropout, carried state and Adam.
absl::StatusOr<Progress> FitLanesAnew(const FitOptions& options,
                                      uint64_t seed = 3) {
  Loader loader = Unwrap(TokenLanes(200, 3, 7).Open());
  Model model(loader.spec());
  Value x = model.Apply(Embedding({.units = 4}), model.Input("ids"));
  x = model.Apply(
      Lstm({.units = 6, .layers = 2, .dropout = 0.3, .stateful = true}), x);
  x = model.Apply(Gru({.units = 5, .stateful = true}), x);
  x = model.Apply(Dense({.units = kClasses}), model.Apply(Dropout(), x));
  model.Minimize(CrossEntropy(), x, model.Input("next"));
  return MakeTrainer(model, {.seed = seed}).Fit(loader, options);
}

TEST_F(CheckpointTest, AStoppedRunSavesAndGoesOnAsAnUnbrokenOne) {
  const Progress unbroken = Unwrap(FitLanesAnew(Options("unbroken")));
  EXPECT_FALSE(unbroken.stopped);

  std::atomic<bool> stop;
  FitOptions options = Options();
  options.save_every = 0;
  options.stop = &stop;
  options.progress = [&](const Progress& /*progress*/) { stop = true; };
  for (int64_t step = 1; step <= unbroken.steps; ++step) {
    EXPECT_FALSE(std::filesystem::exists(folder_ / "run/model.safetensors"));
    stop = false;
    // After the first step the checkpoint's seed counts.
    const Progress run = Unwrap(FitLanesAnew(options, 2 + step));
    EXPECT_EQ(run.steps, step);
    EXPECT_EQ(run.stopped, step < unbroken.steps);
  }
  EXPECT_TRUE(folder_.Read("run/model.safetensors") ==
              folder_.Read("unbroken/model.safetensors"));
}

TEST_F(CheckpointTest, ARunKilledAtRandomMomentsEndsAsAnUnbrokenOne) {
  Unwrap(FitLanesAnew(Options("unbroken")));
  FitOptions options = Options();
  options.save_every = 1;  // So that most of the time goes on saving.
  FitUnderRandomKills(options, 3000, [](const FitOptions& given) {
    return FitLanesAnew(given);
  });
  EXPECT_TRUE(folder_.Read("run/model.safetensors") ==
              folder_.Read("unbroken/model.safetensors"));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder_ / "run"),
                          std::filesystem::directory_iterator()),
            4)  // Two checkpoints, the model and the lock.
      << "drafts are left over";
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
              FailsWith("cannot resume",
                        "another model, which has {conv1d0: Conv1D(filters=8",
                        "} where this one has {meanovertime0: "));
  EXPECT_THAT(FitAnew(Options(), Classifier(), 31), FailsWith("cannot resume"));
}

TEST_F(CheckpointTest, RefusesDamageAndOtherVersions) {
  const std::string name = "run/checkpoint.safetensors";
  Unwrap(FitAnew(Options()));
  const std::string valid = folder_.Read(name);
  std::filesystem::remove(folder_ / "run/checkpoint.previous.safetensors");

  std::string flipped = valid;
  flipped.back() ^= 1;
  folder_.Write(name, flipped);
  EXPECT_THAT(FitAnew(Options()), FailsWith(name, "damaged"));

  std::string newer = valid;
  const std::string version = R"("shapeline_format":")";
  newer.at(newer.find(version) + version.size()) = '9';
  folder_.Write(name, newer);
  EXPECT_THAT(FitAnew(Options()), FailsWith("version is \"9\""));

  folder_.Write(name, valid.substr(0, valid.size() / 2));
  EXPECT_THAT(FitAnew(Options()), FailsWith("truncated"));
}

TEST_F(CheckpointTest, ADamagedCheckpointGivesWayToTheOneBefore) {
  const std::string name = "run/checkpoint.safetensors";
  Unwrap(FitAnew(Options()));
  const std::string model = folder_.Read("run/model.safetensors");
  const std::string valid = folder_.Read(name);
  std::string flipped = valid;
  flipped.back() ^= 1;
  for (const std::string& damaged :
       {flipped, valid.substr(0, valid.size() / 2), std::string()}) {
    folder_.Write(name, damaged);
    EXPECT_THAT(Unwrap(ReadSavedModel(folder_ / "run")).warnings,
                ElementsAre(AllOf(HasSubstr(name),
                                  HasSubstr("model.safetensors\" instead"))));
    std::filesystem::remove(folder_ / "run/model.safetensors");
    EXPECT_THAT(Unwrap(ReadSavedModel(folder_ / "run")).warnings,
                ElementsAre(HasSubstr("previous")));

    const Progress resumed = Unwrap(FitAnew(Options()));
    EXPECT_EQ(resumed.resumed_steps, 10);
    EXPECT_THAT(resumed.warnings,
                ElementsAre(AllOf(HasSubstr(name), HasSubstr("previous"))));
    EXPECT_TRUE(folder_.Read("run/model.safetensors") == model);
  }
  std::filesystem::remove(folder_ / name);
  EXPECT_EQ(Unwrap(FitAnew(Options())).resumed_steps, 0);
}

TEST_F(CheckpointTest, AStepThatFailsIsTakenAgainByTheNextRun) {
  std::atomic<float> poison = 0;
  const Dataset data = Records(8)
                           .Map("x",
                                [&](View<const float, kAny, kWidth> in,
                                    View<float, kAny, kWidth> out) {
                                  std::ranges::copy(in, out.begin());
                                  out(0, 0) += poison;
                                })
                           .Batch(4);
  const auto fit = [&](const std::string& name, float in_second_epoch) {
    Loader loader = Unwrap(data.Open());
    FitOptions options = {.epochs = 3, .out = folder_ / name};
    poison = 0;
    options.progress = [&](const Progress& now) {
      if (now.epochs == 1) poison = in_second_epoch;
    };
    options.warn = [&](const std::string& text) {
      folder_.Write("said", text);
    };
    return MakeTrainer(Classifier()).Fit(loader, options);
  };
  Unwrap(fit("unbroken", 0));
  ASSERT_THAT(fit("run", NAN), FailsWith("has NaN"));
  EXPECT_THAT(folder_.Read("said"), HasSubstr("was saved after step"));
  EXPECT_GE(Unwrap(fit("run", 0)).resumed_steps, 2);
  EXPECT_TRUE(folder_.Read("run/model.safetensors") ==
              folder_.Read("unbroken/model.safetensors"));
}

TEST_F(CheckpointTest, SavesByTheClock) {
  for (const double minutes : {1e-12, 5.0}) {
    FitOptions options = {.steps = 2,
                          .out = folder_ / std::to_string(minutes),
                          .save_minutes = minutes};
    options.progress = [&](const Progress&) {
      EXPECT_EQ(ReadSavedModel(options.out).ok(), minutes < 1);
    };
    Unwrap(FitAnew(options));
  }
}

TEST_F(CheckpointTest, RefusesASecondRunInTheFolder) {
  FitOptions first = {.steps = 1, .out = folder_ / "run"};
  first.progress = [&](const Progress&) {
    EXPECT_THAT(FitAnew(Options()), FailsWith("another run is using"));
  };
  Unwrap(FitAnew(first));
  EXPECT_THAT(FitAnew(Options()), IsOk());
}

TEST_F(CheckpointTest, SaysWhatARerunDoesNotDo) {
  const FitOptions options = {.steps = 2, .out = folder_ / "run"};
  const Progress first = Unwrap(FitLanesAnew(options, 3));
  EXPECT_FALSE(first.already_finished);
  EXPECT_THAT(first.warnings, ElementsAre());
  const Progress again = Unwrap(FitLanesAnew(options, 4));
  EXPECT_TRUE(again.already_finished);
  EXPECT_THAT(again.warnings, ElementsAre(HasSubstr("seed, 3, and not with 4"),
                                          HasSubstr("nothing was trained")));
}

TEST_F(CheckpointTest, RefusesAFolderThatCannotBeMade) {
  folder_.Write("run", "a file");
  EXPECT_THAT(FitAnew(Options()), FailsWith("cannot make the folder"));
}

}  // namespace
}  // namespace shapeline::nn::fixtures
