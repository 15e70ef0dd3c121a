// Every rank runs every test, and holds the shared result to what it gets
// alone.
#include "shapeline/train/internal/backend/ranks.h"

#include <gmock/gmock.h>

#include <cmath>
#include <filesystem>
#include <stdexcept>

#include "absl/strings/cord.h"
#include "shapeline/testing/files.h"
#include "shapeline/testing/status_matchers.h"
#include "shapeline/train/mpi/mpi_communicator.h"
#include "tests/train/fixtures.h"

namespace shapeline::nn {
namespace {

using shapeline::testing::FailsWith;
using shapeline::testing::IsOk;
using shapeline::testing::TempFolder;
using shapeline::testing::Unwrap;

class RanksTest : public ::testing::Test {
 protected:
  Loader Share(const Dataset& data, uint64_t seed = 0) const {
    return Unwrap(data.Open({.seed = seed,
                             .threads = 1,
                             .rank = world_.rank(),
                             .ranks = world_.ranks()}));
  }

  static Trainer TrainerOf(const Model& model, const Communicator& ranks) {
    return fixtures::MakeTrainer(
        model, {.optimizer = Sgd({.rate = 0.3, .momentum = 0.5}),
                .clip = 0.5,
                .communicator = ranks});
  }

  // Trains on all ranks with `shared`, and alone with `whole`.
  void ExpectAsAlone(const Model& model, const Dataset& shared,
                     const Dataset& whole) const {
    Loader share = Share(shared);
    Loader all = Unwrap(whole.Open({.threads = 1}));
    Trainer together = TrainerOf(model, world_);
    Trainer alone = TrainerOf(model, Communicator());
    const Progress ours = Unwrap(together.Fit(share, {.epochs = 2}));
    const Progress theirs = Unwrap(alone.Fit(all, {.epochs = 2}));
    EXPECT_EQ(ours.steps, theirs.steps);
    EXPECT_NEAR(ours.loss, theirs.loss, 1e-5);

    const fixtures::WeightValues expected = fixtures::WeightsOf(alone);
    for (const auto& [name, values] : fixtures::WeightsOf(together)) {
      EXPECT_THAT(values, ::testing::Pointwise(::testing::FloatNear(1e-5),
                                               expected.at(name)))
          << name;
      const std::string_view bits(reinterpret_cast<const char*>(values.data()),
                                  values.size() * sizeof(float));
      EXPECT_THAT(internal::Ranks::Of(world_).ExpectSame(
                      std::hash<std::string_view>()(bits), name),
                  IsOk());
    }
    const Evaluation summed = Unwrap(together.Evaluate(share));
    const Evaluation plain = Unwrap(alone.Evaluate(all));
    EXPECT_EQ(summed.rows, plain.rows);
    EXPECT_NEAR(summed.loss, plain.loss, 1e-5);
    EXPECT_DOUBLE_EQ(summed.metrics.at("accuracy"),
                     plain.metrics.at("accuracy"));
  }

  bool last() const { return world_.rank() == world_.ranks() - 1; }
  std::string LastRank() const {
    return "rank " + std::to_string(world_.ranks() - 1);
  }

  Communicator world_ = Unwrap(MpiCommunicator());
};

// In the last step one rank has a single row, and the others none.
TEST_F(RanksTest, LearnWhatOneRankDoesFromTheSameRows) {
  ASSERT_GT(world_.ranks(), 1);
  const Dataset records = fixtures::Records(25).Shuffle();
  const Dataset shared = records.Batch(4);
  ExpectAsAlone(fixtures::Chain(
                    {Gru({.units = 4, .layers = 2, .dropout = 0.3}), Dropout(),
                     MeanOverTime(), Dense({.units = fixtures::kClasses})},
                    "label", shared.spec()),
                shared, records.Batch(int64_t{4} * world_.ranks()));
}

// Five lanes go unevenly into both two ranks and three.
TEST_F(RanksTest, CarryTheStateOfTheirOwnLanes) {
  const Dataset lanes = fixtures::TokenLanes(120, 5, 4);
  Model model(lanes.spec());
  Value x = model.Apply(Embedding({.units = 4}), model.Input("ids"));
  x = model.Apply(
      Lstm({.units = 5, .layers = 2, .dropout = 0.2, .stateful = true}), x);
  x = model.Apply(Dense({.units = fixtures::kClasses}), x);
  model.Minimize(CrossEntropy(), x, model.Input("next"));
  ExpectAsAlone(model, lanes, lanes);
}

TEST_F(RanksTest, EvaluateAWholeEpochWhereverEachLoaderStands) {
  const Dataset data = fixtures::Records(12).Shuffle().Batch(2);
  const Model model = fixtures::Classifier(data.spec());
  Loader all = Unwrap(data.Open());
  const Evaluation whole =
      Unwrap(TrainerOf(model, Communicator()).Evaluate(all));
  Trainer trainer = TrainerOf(model, world_);
  // One rank looks at a batch, or reads on into the next epoch.
  for (const int64_t looks : {int64_t{1}, Share(data).steps() + 1}) {
    Loader loader = Share(data);
    for (int64_t i = 0; last() && i < looks; ++i) {
      Unwrap(loader.NextEpoch().First());
    }
    const Evaluation scored = Unwrap(trainer.Evaluate(loader));
    EXPECT_EQ(scored.rows, 12);
    EXPECT_NEAR(scored.loss, whole.loss, 1e-5);
    EXPECT_EQ(loader.state().epoch, looks == 1 ? 1 : 2);
  }
}

TEST_F(RanksTest, AllHearOfOneRanksBadBatch) {
  Trainer trainer = fixtures::MakeTrainer(
      fixtures::Classifier(), {.communicator = world_, .max_magnitude = 0});
  const Batch batch =
      fixtures::MakeBatch({{.length = 3, .scale = last() ? NAN : 1}});
  EXPECT_THAT(trainer.Step(batch), FailsWith(LastRank(), "not finite"));
  EXPECT_THAT(world_.Agree(absl::OkStatus()), FailsWith("not finite"));
}

TEST_F(RanksTest, ShareOneAllowanceForBadValues) {
  Trainer together = fixtures::MakeTrainer(
      fixtures::Classifier(),
      {.optimizer = Sgd({.rate = 0.3}), .skip_bad = 1, .communicator = world_});
  Trainer without = fixtures::MakeTrainer(
      fixtures::Classifier(),
      {.optimizer = Sgd({.rate = 0.3}), .communicator = world_});
  Unwrap(together.Step(
      fixtures::MakeBatch({{.length = 3, .scale = last() ? NAN : 1}})));
  Unwrap(without.Step(
      fixtures::MakeBatch({{.length = 3, .weight = last() ? 0.0F : 1.0F}})));
  EXPECT_EQ(fixtures::WeightsOf(together), fixtures::WeightsOf(without));
  EXPECT_THAT(together.skipped(),
              ::testing::ElementsAre(::testing::HasSubstr("has NaN")));
  EXPECT_THAT(together.Step(fixtures::MakeBatch(
                  {{.length = 3, .scale = world_.rank() == 0 ? 1e30F : 1}})),
              FailsWith("beyond max_magnitude", "(--skip-bad) to 2"));
}

TEST_F(RanksTest, AllHearOfAnErrorFromOutsideTheTrainer) {
  Trainer trainer = TrainerOf(fixtures::Classifier(), world_);
  const absl::Status status =
      last() ? world_.Agree(absl::NotFoundError("no disk"))
             : trainer.Step(fixtures::MakeBatch({{.length = 3}})).status();
  EXPECT_EQ(status, absl::NotFoundError(LastRank() + ": no disk"));
}

TEST_F(RanksTest, AllGetTheCodeAndPayloadsOfTheFirstError) {
  const auto with_payloads = [](absl::Status error) {
    error.SetPayload("example.com/bytes",
                     absl::Cord(absl::string_view("a\0b", 3)));
    error.SetPayload("example.com/empty", absl::Cord());
    return error;
  };
  absl::Status own = absl::OkStatus();
  if (world_.rank() == 1) own = with_payloads(absl::UnavailableError("away"));
  if (world_.rank() == 2) own = absl::NotFoundError("no disk");
  EXPECT_EQ(world_.Agree(own),
            with_payloads(absl::UnavailableError("rank 1: away")));
}

TEST_F(RanksTest, DoNotWaitForOneThatHasLeft) {
  Trainer trainer = TrainerOf(fixtures::Classifier(), world_);
  if (last()) return;
  EXPECT_THAT(trainer.Step(fixtures::MakeBatch({{.length = 3}})),
              FailsWith("one has ended"));
}

TEST_F(RanksTest, RefuseALoaderThatIsNotShared) {
  const Dataset data = fixtures::Records(8).Batch(2);
  Loader whole = Unwrap(data.Open());
  EXPECT_THAT(TrainerOf(fixtures::Classifier(data.spec()), world_)
                  .Fit(whole, {.steps = 1}),
              FailsWith("rank 0 of 1", "Open"));
}

TEST_F(RanksTest, RefuseLoadersWithOtherSeeds) {
  const Dataset data = fixtures::Records(8).Shuffle().Batch(2);
  Loader loader = Share(data, world_.rank());
  EXPECT_THAT(TrainerOf(fixtures::Classifier(data.spec()), world_)
                  .Fit(loader, {.steps = 1}),
              FailsWith("ranks differ", "seed"));
}

TEST_F(RanksTest, RefuseOtherInitialWeights) {
  EXPECT_THAT(
      Trainer::Create(fixtures::Classifier(), fixtures::TestDevice(),
                      {.seed = last() ? 1U : 0U, .communicator = world_}),
      FailsWith("ranks differ", "seed"));
}

TEST_F(RanksTest, TheFirstSavesWhenAnotherFails) {
  const Dataset data = fixtures::Records(30).Batch(2);
  Loader loader = Share(data);
  const TempFolder folder;
  const auto fail_on_the_last = [&](const Progress& now) {
    if (last() && now.steps == 3) throw std::runtime_error("no disk");
  };
  std::string said;
  EXPECT_THAT(
      TrainerOf(fixtures::Classifier(data.spec()), world_)
          .Fit(loader, {.steps = 9,
                        .progress = fail_on_the_last,
                        .out = folder.path(),
                        .warn = [&](const std::string& text) { said = text; }}),
      FailsWith(LastRank(), "no disk"));
  EXPECT_THAT(said, ::testing::HasSubstr("was saved after step 3"));
  EXPECT_EQ(std::filesystem::exists(folder / "checkpoint.safetensors"),
            world_.rank() == 0);
}

TEST_F(RanksTest, StopTogetherAndLeaveSavingToTheFirst) {
  const Dataset data = fixtures::Records(30).Batch(2);
  Loader loader = Share(data);
  const TempFolder folder;
  std::atomic<bool> stop = false;
  const auto stop_the_last = [&](const Progress& now) {
    stop = last() && now.steps == 3;
  };
  const Progress run =
      Unwrap(TrainerOf(fixtures::Classifier(data.spec()), world_)
                 .Fit(loader, {.minutes = 60,
                               .progress = stop_the_last,
                               .out = folder.path(),
                               .stop = &stop}));
  EXPECT_TRUE(run.stopped);
  EXPECT_EQ(run.steps, 3);
  EXPECT_EQ(std::filesystem::is_empty(folder.path()), world_.rank() > 0);
}

}  // namespace
}  // namespace shapeline::nn
