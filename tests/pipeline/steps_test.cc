// Steps of similar cost on all ranks, and of one number in all epochs.
#include <atomic>
#include <cmath>
#include <set>

#include "tests/pipeline/batch_test_util.h"

namespace shapeline::testing {
namespace {

Dataset LogNormal(int64_t count) {
  return FromFunction(
      count, [](int64_t, View<float, kAny>) {},
      {.fields = "x", .extents = [](int64_t i) {
         const double length = std::exp(3 + Random(i).Normal());
         return Shape{std::clamp<int64_t>(std::llround(length), 1, 256)};
       }});
}

// The slowest rank's work over the mean, at a cost of rows x length squared.
double Imbalance(const Dataset& data, int64_t ranks) {
  const Loader loader = Unwrap(data.Open());
  double slowest = 0;
  double all = 0;
  for (int64_t first = 0; first + ranks <= loader.steps(); first += ranks) {
    double most = 0;
    for (int64_t batch = first; batch < first + ranks; ++batch) {
      const Shape shape = Unwrap(Unwrap(loader.Plan(0, batch)).shape("x"));
      const auto cost = static_cast<double>(shape.elements() * shape[1]);
      most = std::max(most, cost);
      all += cost;
    }
    slowest += most;
  }
  return slowest * static_cast<double>(ranks) / all;
}

TEST(BalancedRanks, GivesEachStepBatchesOfSimilarCost) {
  const Dataset data = LogNormal(8000);
  BucketOptions options = {.field = "x", .budget = 512};
  EXPECT_GT(Imbalance(data.BucketByLength(options), 8), 2);
  options.balanced_ranks = 8;
  for (const int ranks : {2, 8}) {
    EXPECT_LT(Imbalance(data.BucketByLength(options), ranks), 1.1);
  }
  EXPECT_LT(
      Imbalance(
          data.Shuffle({.window = 1000, .streams = 4}).BucketByLength(options),
          8),
      1.3);
  EXPECT_THAT(Unwrap(data.Take(9).BucketByLength(options).Open({.ranks = 3}))
                  .report()
                  .warnings,
              ElementsAre(HasSubstr("3 ranks do not divide")));
}

TEST(BalancedRanks, KeepsEveryRecordAndEachStreamsRecords) {
  const std::vector<int> lengths = RandomLengths(50, 9);
  const Dataset local = Sequences(lengths).Shuffle({.window = 6, .streams = 2});
  for (const int64_t ranks : {3, 4, 1000}) {
    for (const Dataset& data : {Sequences(lengths), local}) {
      EXPECT_TRUE(CheckDataset(
          data.BucketByLength(
              {.field = "x", .budget = 18, .balanced_ranks = ranks}),
          {.records = PlainSequences(lengths)}));
    }
  }
  EXPECT_THAT(
      ReadKeys(local.BucketByLength(
                   {.field = "x", .budget = 18, .balanced_ranks = 4}),
               {.ranks = 2}),
      UnorderedElementsAreArray(ReadKeys(
          local.BucketByLength({.field = "x", .budget = 18}), {.ranks = 2})));
}

TEST(QuadraticLength, MakesLongRowsDearer) {
  const auto rows = [](int length) {
    return FirstBatch(
               Sequences(std::vector(60, length))
                   .BucketByLength(
                       {.field = "x", .budget = 600, .quadratic_length = 10})
                   .Take(1000),
               {.seed = 1})
        .spec()
        .fields[0]
        .axes[0]
        .max();
  };
  EXPECT_EQ(rows(10), 30);
  EXPECT_EQ(rows(30), 5);
  EXPECT_THAT(
      Sequences({80})
          .BucketByLength({.field = "x", .budget = 600, .quadratic_length = 10})
          .Open(),
      FailsWith("length 80, whose cost in a batch is beyond the budget"));
}

std::set<int64_t> StepCounts(const Dataset& data) {
  std::set<int64_t> counts;
  for (uint64_t seed = 0; seed < 2; ++seed) {
    const Loader loader = Unwrap(data.Open({.seed = seed}));
    for (int epoch = 0; epoch < 30; ++epoch) counts.insert(loader.steps(epoch));
  }
  return counts;
}

TEST(ConstantSteps, HoldsInEveryEpochAndForEverySeed) {
  const Dataset data = LogNormal(300);
  for (const Dataset& input : {data, data.Shuffle({.window = 50, .streams = 2}),
                               Mix({data.Shuffle(), LogNormal(5)},
                                   {.weights = {9, 1}, .size = 150})}) {
    const std::set<int64_t> free =
        StepCounts(input.BucketByLength({.field = "x", .budget = 300}));
    const std::set<int64_t> constant = StepCounts(input.BucketByLength(
        {.field = "x", .budget = 300, .constant_steps = true}));
    EXPECT_GT(free.size(), 1);
    ASSERT_EQ(constant.size(), 1);
    EXPECT_LT(*constant.begin(), *free.rbegin() * 3 / 2);
    EXPECT_EQ(
        StepCounts(
            input.Pack({.length = 256, .rows = 1, .constant_steps = true}))
            .size(),
        1);
  }
}

TEST(ConstantSteps, DropsNoRecord) {
  const std::vector<int> lengths = RandomLengths(30, 9);
  const Dataset data = Sequences(lengths);
  for (const Dataset& batched :
       {data.BucketByLength({.field = "x",
                             .budget = 20,
                             .balanced_ranks = 2,
                             .constant_steps = true}),
        data.BucketByLength({.field = "x",
                             .budget = 20,
                             .padded_lengths = 2,
                             .constant_steps = true}),
        data.Pack({.length = 12, .rows = 2, .constant_steps = true})
            .Select("x")}) {
    EXPECT_TRUE(CheckDataset(batched, {.records = PlainSequences(lengths)}));
    EXPECT_GT(ReportAfterEpoch(batched).Total("batches added by splitting"), 0);
  }
  // No batch can be split.
  EXPECT_THAT(StepCounts(Sequences({5, 5, 5}).BucketByLength(
                  {.field = "x", .budget = 5, .constant_steps = true})),
              ElementsAre(3));
}

TEST(StepTotals, AreWorkedOutOnlyWhenAskedForAndOutliveTheLoader) {
  const auto asked = std::make_shared<std::atomic<int64_t>>();
  const Dataset data = Sequences(std::vector(64, 2))
                           .Map("x", [](Floats, View<float, kAny>) {},
                                {.extents =
                                     [asked](const Shape& in) {
                                       ++*asked;
                                       return in;
                                     }})
                           .Batch(1);
  std::optional<Loader> loader = Unwrap(data.Open({.ranks = 64}));
  *asked = 0;
  const BatchLayout plan = Unwrap(loader->Plan(0, 0));
  EXPECT_EQ(*asked, 1);
  loader.reset();
  EXPECT_EQ(plan.step_tokens("x"), 128);
  EXPECT_EQ(plan.step_rows(), 64);
  EXPECT_EQ(*asked, 64);
}

}  // namespace
}  // namespace shapeline::testing
