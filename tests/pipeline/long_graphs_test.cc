// Open does work in proportion to the number of stages.
#include <atomic>
#include <set>

#include "absl/base/config.h"
#include "shapeline/ops/flip.h"
#include "shapeline/ops/random_speed.h"
#include "shapeline/ops/slice.h"
#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

TEST(LongGraph, AsksEachExtentsRuleAFewTimesForEachRecord) {
  constexpr int kStages = 60;
  constexpr int kRecords = 10;
  std::atomic<int> calls = 0;
  const FunctionOptions options = {.extents = [&](const Shape& in) {
    ++calls;
    return Shape{in[0] + 1};
  }};
  Dataset data = Sequences(std::vector<int>(kRecords, 3));
  for (int stage = 0; stage < kStages; ++stage) {
    data = data.Map("x", [](Floats, View<float, kAny>) {}, options);
  }
  const Loader loader = Unwrap(data.Open());
  EXPECT_EQ(loader.spec().fields[0].axes[0].max(), 3 + kStages);
  EXPECT_LE(calls, 6 * kStages * kRecords);  // Quadratic would be over 30.
}

TEST(LongGraph, KeepsTheWorstCasesOfRandomLengths) {
  const Dataset drawn = Sequences({100, 200}).Map("x", RandomSpeed({{0.5, 2}}));
  Dataset data = drawn;
  for (int stage = 0; stage < 12; ++stage)
    data = data.Map("x", Slice({.begin = 1}));
  const Axis axis = Unwrap(data.Open()).spec().fields[0].axes[0];
  EXPECT_EQ(axis.min(), 50 - 12);
  EXPECT_EQ(axis.max(), 400 - 12);
  EXPECT_TRUE(CheckDataset(data.Batch(2)));
}

TEST(LongGraph, OfOpsOnTwoFieldsOpensAndNamesItsFiles) {
  const std::vector images(2, Array<float, 2, 2>({2, 2}));
  Dataset data = Zip(
      {FromVector(images, {.field = "a"}), FromVector(images, {.field = "b"})});
  // Following both fields through each would take 2^50 steps.
  for (int stage = 0; stage < 50; ++stage)
    data = data.Map({"a", "b"}, RandomFlip());
  const Batch batch =
      Unwrap(Unwrap(data.Shuffle().Batch(2).Open()).NextEpoch().First());
  EXPECT_THAT(batch.sources(0), ElementsAre());
}

TEST(LongGraph, OfFiltersKeepsTheOrderOfAShuffle) {
  const Dataset shuffled = Range(60).Shuffle();
  Strings expected = ReadKeys(shuffled);
  Dataset data = shuffled;
  for (int index = 0; index < 60; index += 2) {
    const std::string gone = std::to_string(index * 7 % 60);
    data = data.Filter([gone](std::string_view key) { return key != gone; });
    std::erase(expected, gone);
  }
  const Records rows = ReadRows(data);
  EXPECT_EQ(KeysOf(rows), expected);
  for (const PlainRecord& row : rows)
    EXPECT_EQ(row.fields[0], PlainField::Scalar(std::stoi(row.key)));
}

TEST(LongGraph, OfConcatsGivesWhatItWouldIfEachWereOpened) {
  // A Concat that something else uses is opened on its own. Draw and Select add
  // such a use, and change no record.
  const auto part = [](int i) {
    return Sequences({20 + i, 30}).Map("x", RandomSpeed()).Shuffle();
  };
  const Dataset inner = Concat({part(0), Concat({part(1), part(2)})});
  const Dataset all = Concat({inner, part(3), Concat({part(4)})});
  const Dataset opened = all.Draw(inner.Rename("x", "y")).Select("x");
  Loader flat = Unwrap(all.Open());
  Loader nested = Unwrap(opened.Open());
  for (int epoch = 0; epoch < 3; ++epoch)
    EXPECT_EQ(NextBatches(flat), NextBatches(nested));

  Dataset appended = Range(1);
  for (int i = 0; i < 2000; ++i) appended = Concat({appended, Range(1)});
  EXPECT_EQ(ReadRows(appended.Batch(500)).size(), 2001);
}

TEST(LongGraph, OfConcatsDrawsAnewInEveryEpoch) {
#if ABSL_HAVE_FEATURE(thread_sanitizer)
  GTEST_SKIP() << "ThreadSanitizer follows at most 64 nested locks";
#endif
  const Dataset drawn = Range(1).Map(
      "index", [](int64_t, Random& random) { return random.Below(1 << 30); });
  for (const bool flat : {true, false}) {
    Dataset data = drawn;
    for (int i = 0; i < 70; ++i)
      data = Concat({flat ? data : data.Select("index"), drawn});
    Loader loader = Unwrap(data.Batch(71).Open());
    std::set<double> draws;
    for (int epoch = 0; epoch < 5; ++epoch) {
      const Records rows = RowsOf(NextBatches(loader));
      for (const int row : {0, 8}) draws.insert(rows[row].fields[0].numbers[0]);
    }
    EXPECT_EQ(draws.size(), 10);
  }
}

}  // namespace
}  // namespace shapeline::testing
