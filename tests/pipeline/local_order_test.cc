#include <algorithm>
#include <set>

#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

// How many runs of neighbours the keys of a Range are.
int RunsOf(const Strings& keys) {
  std::set<int> ids;
  for (const std::string& key : keys) ids.insert(std::stoi(key));
  return static_cast<int>(std::ranges::count_if(
      ids, [&](int id) { return !ids.contains(id - 1); }));
}

std::vector<int> UnevenLengths(int count) {
  std::vector<int> lengths(count);
  for (int i = 0; i < count; ++i) lengths[i] = 1 + i * 7919 % 13;
  return lengths;
}

TEST(LocalOrder, KeepsThePromisesOfADataset) {
  for (const int count : {1, 7, 61}) {
    const std::vector<int> lengths = UnevenLengths(count);
    const Dataset data =
        Sequences(lengths).Shuffle({.window = 10, .streams = 3});
    for (const Dataset& batches :
         {data, data.Batch(4), data.BucketByLength({"x", 30}),
          data.BucketByLength(
              {.field = "x", .boundaries = {5, 13}, .batch_sizes = {4, 2}})}) {
      EXPECT_TRUE(CheckDataset(batches, {.records = PlainSequences(lengths)}))
          << count;
    }
  }
}

TEST(LocalOrder, GivesARankFewRunsAndANewOrderInEachEpoch) {
  const Dataset data =
      Sequences(UnevenLengths(4096)).Shuffle({.window = 512, .streams = 4});
  for (const Dataset& batches :
       {data.Batch(8), data.BucketByLength({"x", 64})}) {
    Loader loader = Unwrap(batches.Open({.rank = 1, .ranks = 4}));
    Strings first = NextKeys(loader);
    Strings second = NextKeys(loader);
    // Two windows of 8 runs, and a few batches of their neighbours.
    EXPECT_LT(RunsOf(first), 80);
    EXPECT_GT(RunsOf({first.begin(), first.begin() + 64}), 40);
    std::ranges::sort(first);
    std::ranges::sort(second);
    EXPECT_NE(first, second);
    EXPECT_THAT(loader.report().warnings, ElementsAre());
  }
}

TEST(LocalOrder, WarnsWhereALaterStageUndoesIt) {
  const Dataset data = Range(100).Shuffle({.window = 10});
  EXPECT_THAT(ReportAfterEpoch(data.Take(50).Batch(2)).warnings,
              ElementsAre(HasSubstr("not shard-local")));
}

TEST(LocalOrder, RefusesAStateOfAnotherWindowOrStreams) {
  const auto open = [](const ShuffleOptions& options) {
    return Unwrap(Range(100).Shuffle(options).Batch(2).Open());
  };
  const LoaderState state = open({.window = 10}).state();
  EXPECT_THAT(open({.window = 10}).Resume(state), IsOk());
  EXPECT_THAT(open({.window = 20}).Resume(state), Not(IsOk()));
  EXPECT_THAT(open({.window = 10, .streams = 4}).Resume(state), Not(IsOk()));
  EXPECT_THAT(open({}).Resume(state), Not(IsOk()));
}

TEST(LocalOrder, RefusesMistakes) {
  EXPECT_THAT(Range(9).Shuffle({.window = -1}), FailsWith("`window`"));
  EXPECT_THAT(Range(9).Shuffle({.streams = 2}), FailsWith("needs a `window`"));
  EXPECT_THAT(Range(9).Shuffle({.window = 2, .streams = 0}),
              FailsWith("`streams`"));
  EXPECT_THAT(Range(9).Shuffle({.sources = 2, .window = 2}),
              FailsWith("not both"));
}

}  // namespace
}  // namespace shapeline::testing
