#include <gmock/gmock.h>

#include <numeric>
#include <set>
#include <string>
#include <vector>

#include "fixtures.h"
#include "shapeline/pipeline/sources.h"
#include "shapeline/testing/status_matchers.h"

namespace shapeline::nn::fixtures {
namespace {

using shapeline::testing::FailsWith;
using shapeline::testing::IsOk;
using shapeline::testing::Unwrap;
using ::testing::FloatNear;
using ::testing::Pointwise;
using ::testing::SizeIs;

// Trains on a device of its own, and checks that against the plan.
WeightValues TrainWithinPlan(const Model& model, const Dataset& data,
                             int64_t memory_limit) {
  Loader loader = Unwrap(data.Open());
  const Device device = TestDevice(2);
  Trainer trainer = Unwrap(Trainer::Create(
      model, device, loader,
      {.optimizer = Sgd({.rate = 0.3}), .memory_limit = memory_limit}));
  const int64_t planned = Unwrap(trainer.PeakBytes(loader));
  Unwrap(trainer.Fit(loader, {.epochs = 1}));
  EXPECT_EQ(device.peak_bytes(), planned);
  if (memory_limit > 0) {
    Unwrap(trainer.Evaluate(loader));
    Unwrap(trainer.Predict(FirstBatch(loader), model.output()));
    EXPECT_LE(device.peak_bytes(), memory_limit);
  }

  return WeightsOf(trainer);
}

void ExpectSameUnderLimits(const Model& model, const Dataset& data) {
  WeightValues whole = TrainWithinPlan(model, data, 0);
  for (const double share : {0.1, 0.5, 1.0}) {
    const int64_t limit = LimitThatSplits(model, Unwrap(data.Open()), share);
    for (const auto& [name, values] : TrainWithinPlan(model, data, limit)) {
      EXPECT_THAT(values, Pointwise(FloatNear(1e-5F), whole[name])) << name;
    }
  }
}

TEST(MemoryTest, MicroBatchesTrainAsAWholeBatch) {
  ExpectSameUnderLimits(Chain({Conv1D({.filters = 8, .kernel = 3}), Dropout(),
                               Gru({.units = 8,
                                    .layers = 2,
                                    .bidirectional = true,
                                    .dropout = 0.2}),
                               MeanOverTime(), Dense({.units = kClasses})}),
                        Records(90).Shuffle().Batch(40));
}

TEST(MemoryTest, LanesInPartsKeepTheirState) {
  const Dataset lanes = TokenLanes(2000, 20, 25);
  Model model(Unwrap(lanes.Open()).spec());
  const Value x = model.Apply(Embedding({.units = 4}), model.Input("ids"));
  model.Minimize(CrossEntropy(),
                 model.Apply(Lstm({.units = 6, .stateful = true}), x),
                 model.Input("next"));
  ExpectSameUnderLimits(model, lanes);
}

Dataset OfLengths(const std::vector<int64_t>& lengths) {
  std::vector<Array<float, kAny, kWidth>> xs;
  xs.reserve(lengths.size());
  for (const int64_t length : lengths) xs.emplace_back(Shape{length, kWidth});
  return FromVector(xs, {.field = "x"});
}

Model Smoother(const Spec& spec) {
  Model model(spec);
  model.Minimize(
      MeanSquaredError(),
      model.Apply(Conv1D({.filters = kWidth, .kernel = 3}), model.Input("x")),
      model.Input("x"));
  return model;
}

TEST(MemoryTest, ARecordThatCannotFitIsNamedWithTheBytesThatItNeeds) {
  const Dataset data = OfLengths({10, 5000, 20}).Batch(3);
  Loader loader = Unwrap(data.Open());
  const Model model = Smoother(loader.spec());
  const int64_t alone =
      Unwrap(MakeTrainer(model, {.memory_limit = kUnbounded})
                 .PeakBytes(Unwrap(OfLengths({5000}).Batch(1).Open())));
  const auto create = [&](int64_t limit, int64_t skip_bad = 0) {
    return Trainer::Create(model, TestDevice(), loader,
                           {.memory_limit = limit, .skip_bad = skip_bad});
  };
  EXPECT_THAT(create(alone), IsOk());
  EXPECT_THAT(create(alone - 1), FailsWith("record \"1\" needs " +
                                               std::to_string(alone) + " bytes",
                                           "memory_limit (--memory-limit)"));
  EXPECT_THAT(create(100), FailsWith("the weights", "is 100"));
  EXPECT_THAT(create(-1), FailsWith("0 or more"));

  Trainer tight =
      Unwrap(Trainer::Create(model, TestDevice(), {.memory_limit = alone - 1}));
  EXPECT_THAT(tight.Check(loader, {.training = false}), IsOk());
  EXPECT_EQ(Unwrap(tight.Evaluate(loader)).rows, 3);

  Trainer skipping = Unwrap(create(alone / 4, 1));
  EXPECT_THAT(skipping.Fit(loader, {.epochs = 1}), IsOk());
  EXPECT_THAT(skipping.Predict(FirstBatch(loader), model.output()),
              FailsWith("record \"1\" needs"));
}

TEST(MemoryTest, AThousandLengthsGiveFewShapesAndNoGrowth) {
  std::vector<int64_t> lengths(1000);
  std::iota(lengths.begin(), lengths.end(), 1);
  const Dataset data = OfLengths(lengths).BucketByLength(
      {.field = "x", .budget = 20000, .padded_lengths = 4});
  Loader loader = Unwrap(data.Open());
  const Model model = Smoother(loader.spec());
  TrainWithinPlan(model, data, 0);

  Trainer trainer = MakeTrainer(model);
  std::set<std::string> shapes;
  for (const absl::StatusOr<Batch>& batch : loader.NextEpoch()) {
    shapes.insert(::testing::PrintToString(
        Unwrap(trainer.Predict(Unwrap(batch), model.output())).values.shape()));
  }
  EXPECT_THAT(shapes, SizeIs(4));
}

TEST(MemoryTest, BatchesThatWaitWhileTheLoaderGoesOnTrainAlike) {
  Loader loader = Unwrap(Records(60).Batch(2).Open({.threads = 2}));
  Trainer prompt = MakeTrainer(Classifier());
  std::vector<Batch> waiting;
  for (const absl::StatusOr<Batch>& batch : loader.NextEpoch()) {
    Unwrap(prompt.Step(waiting.emplace_back(Unwrap(batch))));
  }
  Unwrap(prompt.Evaluate(loader));
  Trainer late = MakeTrainer(Classifier());
  for (const Batch& batch : waiting) Unwrap(late.Step(batch));
  EXPECT_EQ(WeightsOf(late), WeightsOf(prompt));
}

}  // namespace
}  // namespace shapeline::nn::fixtures
