// What the trainer makes of a loader's position, and of its errors.
#include <gmock/gmock.h>

#include <atomic>
#include <utility>

#include "absl/strings/cord.h"
#include "fixtures.h"
#include "shapeline/testing/status_matchers.h"

namespace shapeline::nn::fixtures {
namespace {

using shapeline::testing::IsOk;
using shapeline::testing::Unwrap;

void ExpectSameScores(const Evaluation& actual, const Evaluation& expected) {
  EXPECT_EQ(actual.rows, expected.rows);
  EXPECT_EQ(actual.loss, expected.loss);
  EXPECT_EQ(actual.metrics, expected.metrics);
}

// Once `broken` is set, the third record fails to load with `code`.
Dataset BreakableRecords(const std::atomic<bool>& broken,
                         absl::StatusCode code) {
  const auto load = [&broken, code](int32_t label) -> absl::StatusOr<float> {
    if (broken && label == 2) return absl::Status(code, "the disk is away");
    return 0.0F;
  };
  return Records(4).Map("label", load, {.into = "other"}).Batch(2);
}

TEST(EvaluateTest, ScoresTheWholeEpochAfterALookAtABatch) {
  Loader loader = Unwrap(Records(4).Batch(2).Open());
  Trainer trainer = MakeTrainer(Classifier(loader.spec()));
  const Evaluation whole = Unwrap(trainer.Evaluate(loader));
  ASSERT_EQ(whole.rows, 4);

  Unwrap(loader.NextEpoch().First());
  ASSERT_EQ(loader.steps_left(), 1);
  ExpectSameScores(Unwrap(trainer.Evaluate(loader)), whole);
  EXPECT_EQ(loader.state().epoch, 2);
  EXPECT_EQ(loader.state().consumed, 0);
}

TEST(EvaluateTest, ScoresTheWholeEpochWhereverALoopBrokeOff) {
  const Dataset data = Records(7).Shuffle().Batch(2);
  Trainer trainer = MakeTrainer(Classifier(data.spec()));
  Loader untouched = Unwrap(data.Open());
  const Evaluation whole = Unwrap(trainer.Evaluate(untouched));
  for (int taken = 1; taken < untouched.steps(); ++taken) {
    Loader loader = Unwrap(data.Open());
    Epoch still_open = loader.NextEpoch();
    for (int i = 0; i < taken; ++i) ASSERT_TRUE(still_open.Next());
    ExpectSameScores(Unwrap(trainer.Evaluate(loader)), whole);
  }
}

TEST(EvaluateTest, ScoresTheWholeEpochAfterFitStoppedWithinIt) {
  Loader loader = Unwrap(Records(6).Batch(2).Open());
  Trainer trainer = MakeTrainer(Classifier(loader.spec()));
  Unwrap(trainer.Fit(loader, {.steps = 2}));
  EXPECT_EQ(Unwrap(trainer.Evaluate(loader)).rows, 6);
}

TEST(EvaluateTest, ScoresTheWholeEpochAfterAFailure) {
  std::atomic<bool> broken = false;
  Loader loader =
      Unwrap(BreakableRecords(broken, absl::StatusCode::kUnavailable).Open());
  Trainer trainer = MakeTrainer(Classifier(loader.spec()));
  const Evaluation whole = Unwrap(trainer.Evaluate(loader));
  broken = true;
  ASSERT_FALSE(trainer.Evaluate(loader).ok());
  ASSERT_EQ(loader.state().consumed, 1);
  broken = false;
  ExpectSameScores(Unwrap(trainer.Evaluate(loader)), whole);
}

TEST(EvaluateTest, StartsLanesFromTheirBeginning) {
  Loader loader = Unwrap(TokenLanes(60, 3, 4).Open());
  Model model(loader.spec());
  Value x = model.Apply(Embedding({.units = 4}), model.Input("ids"));
  x = model.Apply(Gru({.units = kClasses, .stateful = true}), x);
  model.Minimize(CrossEntropy(), x, model.Input("next"));
  Trainer trainer = MakeTrainer(model);
  const Evaluation whole = Unwrap(trainer.Evaluate(loader));
  Unwrap(loader.NextEpoch().First());
  ExpectSameScores(Unwrap(trainer.Evaluate(loader)), whole);
}

class FailingSource final : public BatchSource {
 public:
  explicit FailingSource(absl::Status error) : error_(std::move(error)) {}

  const Spec& spec() const override { return spec_; }
  Epoch NextEpoch() override {
    return Epoch([this]() -> Epoch::Item { return error_; });
  }
  Report report() const override { return {}; }

 private:
  Spec spec_ = SequenceSpec();
  absl::Status error_;
};

TEST(SourceErrorTest, ReachesTheCallerWithItsPayloads) {
  absl::Status error = absl::CancelledError("interrupted");
  error.SetPayload("example.com/cause", absl::Cord("a signal"));
  FailingSource source(error);
  Trainer trainer = MakeTrainer(Classifier(), {.skip_bad = 100});
  EXPECT_EQ(trainer.Fit(source, {.steps = 1}).status(), error);
  EXPECT_EQ(trainer.Evaluate(source).status(), error);
}

TEST(SourceErrorTest, KeepsItsCodeAndIsNeverSkipped) {
  using enum absl::StatusCode;
  for (const absl::StatusCode code :
       {kResourceExhausted, kDeadlineExceeded, kUnavailable, kCancelled}) {
    std::atomic<bool> broken = false;
    Loader loader = Unwrap(BreakableRecords(broken, code).Open());
    Trainer trainer = MakeTrainer(Classifier(loader.spec()), {.skip_bad = 100});
    broken = true;
    EXPECT_EQ(trainer.Fit(loader, {.epochs = 1}).status().code(), code);
    EXPECT_EQ(trainer.Evaluate(loader).status().code(), code);
    EXPECT_THAT(trainer.skipped(), ::testing::IsEmpty());
  }
}

TEST(PreflightTest, CoversTheWholeEpochAndLeavesTheLoaderWhereItIs) {
  // Only the first batch is full, so it is the largest.
  Loader loader = Unwrap(Records(9).Batch(8).Open());
  const Model model = Classifier(loader.spec());
  const int64_t peak = Unwrap(MakeTrainer(model).PeakBytes(loader));
  Unwrap(loader.NextEpoch().First());
  Trainer trainer = MakeTrainer(model);
  EXPECT_EQ(Unwrap(trainer.PeakBytes(loader)), peak);
  EXPECT_THAT(trainer.Check(loader), IsOk());
  EXPECT_EQ(loader.steps_left(), 1);
}

}  // namespace
}  // namespace shapeline::nn::fixtures
