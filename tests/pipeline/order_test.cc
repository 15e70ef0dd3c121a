#include <algorithm>
#include <numeric>
#include <set>

#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

std::vector<int> Iota(int count) {
  std::vector<int> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

TEST(Shuffle, IsAFreshPermutationInEachEpoch) {
  const Dataset data = Range(20).Shuffle();
  EXPECT_TRUE(CheckDataset(data.Batch(6), {.records = PlainIndices(Iota(20))}));
  Loader loader = Unwrap(data.Open());
  const Strings first = NextKeys(loader);
  EXPECT_NE(NextKeys(loader), first);
  EXPECT_NE(ReadKeys(data, {.seed = 1}), first);
  EXPECT_NE(ReadKeys(Range(20).Shuffle({.name = "other"})), first);
  EXPECT_EQ(ReadKeys(Range(20).Shuffle()), first);
}

TEST(Shuffle, MixesASortedCorpusFromTheFirstBatch) {
  const Records rows = ReadRows(Range(200).Shuffle().Take(50));
  const auto late = std::ranges::count_if(rows, [](const PlainRecord& row) {
    return row.fields[0].numbers[0] >= 100;
  });
  EXPECT_NEAR(late, 25, 12);
}

TEST(Shuffle, NeedsNoMemoryForEachRecord) {
  EXPECT_EQ(ReadKeys(Range(int64_t{1} << 50).Shuffle().Batch(4).Take(2)).size(),
            8);
}

TEST(TakeAndSkip, SliceRecordsAndBatches) {
  EXPECT_TRUE(CheckDataset(Range(9).Skip(2).Take(3),
                           {.records = PlainIndices({2, 3, 4})}));
  EXPECT_TRUE(
      CheckDataset(Range(2).Take(5), {.records = PlainIndices({0, 1})}));
  EXPECT_TRUE(CheckDataset(Range(3).Repeat(2).Skip(2).Take(3),
                           {.records = PlainIndices({2, 0, 1})}));
  EXPECT_TRUE(CheckDataset(Range(9).Batch(2).Skip(1).Take(2),
                           {.records = PlainIndices({2, 3, 4, 5})}));
  EXPECT_THAT(Range(3).Take(-1), FailsWith("negative"));
}

TEST(TakeAndSkip, AreRefusedAsASplitAfterShuffle) {
  EXPECT_THAT(Range(10).Shuffle().Skip(8), FailsWith("Skip(8)", "use Split"));
  EXPECT_THAT(Range(10).Shuffle().Batch(2).Skip(4), FailsWith("use Split"));
  EXPECT_TRUE(
      CheckDataset(Range(30)
                       .Shuffle()
                       .Take(12)
                       .Filter("index", [](int64_t i) { return i % 3 > 0; })
                       .Repeat(2)));
}

TEST(Repeat, GivesEachPassItsOwnOrder) {
  const Strings keys = ReadKeys(Range(12).Shuffle().Repeat(2));
  const Strings first(keys.begin(), keys.begin() + 12);
  const Strings second(keys.begin() + 12, keys.end());
  EXPECT_THAT(second, UnorderedElementsAreArray(first));
  EXPECT_NE(second, first);
  EXPECT_THAT(
      ReadKeys(Sequences({2}).Repeat(int64_t{1} << 40).Unbatch().Take(3)),
      ElementsAre("0#0", "0#1", "0#0"));
  EXPECT_THAT(Range(3).Repeat(0), FailsWith("at least 1"));
}

TEST(Filter, ChoosesByKeyExtentsOrValues) {
  const Dataset data = Sequences({1, 5, 2});
  const Records all = PlainSequences({1, 5, 2});
  const CheckDatasetOptions ends = {.records = Records{all[0], all[2]}};
  EXPECT_TRUE(CheckDataset(
      data.Filter([](std::string_view key) { return key != "1"; }), ends));
  EXPECT_TRUE(CheckDataset(
      data.Filter("x", [](const Shape& s) { return s[0] < 3; }), ends));
  const Dataset by_value =
      data.Shuffle().Filter("x", [](Floats x) { return x(0) != 101; });
  EXPECT_TRUE(CheckDataset(by_value, ends));
  EXPECT_EQ(ReportAfterEpoch(by_value).Total("records filtered out"), 1);
}

TEST(Filter, RefusesARandomField) {
  const Dataset noise =
      Range(3).Map("index", [](int64_t, Random& r) { return r.Below(2); });
  EXPECT_THAT(noise.Filter("index", [](int64_t i) { return i > 0; }),
              FailsWith("\"index\" differs between epochs"));
}

TEST(Filter, IsNamedWhenItLeavesNothing) {
  EXPECT_THAT(Range(3)
                  .Filter([](std::string_view) { return false; })
                  .Repeat(5)
                  .Take(1)
                  .Open(),
              FailsWith("Filter(keys) at order_test.cc:", "leaves no records"));
}

TEST(Split, IsStableAndDisjoint) {
  const auto [kept, held_out] = Range(1000).Shuffle().Split();
  const Strings test = ReadKeys(held_out);
  EXPECT_NEAR(test.size(), 100, 30);
  EXPECT_THAT(ReadKeys(held_out, {.seed = 3}), UnorderedElementsAreArray(test));
  const Strings train = ReadKeys(kept);
  std::set<std::string> all(train.begin(), train.end());
  all.insert(test.begin(), test.end());
  EXPECT_EQ(all.size(), 1000);
  EXPECT_EQ(train.size() + test.size(), 1000);
  EXPECT_THAT(ReadKeys(Range(1500).Split().held_out.Take(std::ssize(test))),
              UnorderedElementsAreArray(test));
  EXPECT_NE(ReadKeys(Range(1000).Split({.name = "b"}).held_out),
            ReadKeys(Range(1000).Split().held_out));
}

TEST(Split, KeepsGroupsAndFramesTogether) {
  const SplitOptions by_last_digit = {
      .fraction = 0.3,
      .group = [](std::string_view key) { return std::string(1, key.back()); }};
  const Dataset held_out =
      Sequences(std::vector(50, 2)).Unbatch().Split(by_last_digit).held_out;
  std::set<char> groups;
  const Strings keys = ReadKeys(held_out);
  for (const std::string& key : keys) groups.insert(key[key.find('#') - 1]);
  EXPECT_EQ(keys.size(), groups.size() * 5 * 2);
  EXPECT_TRUE(CheckDataset(held_out.Batch(8)));
}

TEST(Split, LeavesNoSideEmpty) {
  for (const double fraction : {0.0001, 0.9999}) {
    const auto [kept, held_out] = Range(2).Split({.fraction = fraction});
    EXPECT_EQ(ReadKeys(kept).size(), 1);
    EXPECT_EQ(ReadKeys(held_out).size(), 1);
  }
  EXPECT_THAT(Range(1).Split().kept.Open(), FailsWith("one group"));
  EXPECT_THAT(Range(9).Split({.fraction = 1}).kept,
              FailsWith("between 0 and 1"));
}

TEST(Concat, UnitesSpecs) {
  const Dataset data = Concat({Range(2), Range(0), Range(3)});
  EXPECT_EQ(data.spec().ToString(), "index: i64[] in [0, 3)");
  EXPECT_TRUE(
      CheckDataset(data.Batch(2), {.records = PlainIndices({0, 1, 0, 1, 2})}));
  EXPECT_THAT(Concat({Range(2), Sequences({1}, "index")}),
              FailsWith("i64[]", "f32[length]"));
  EXPECT_THAT(Concat({Range(2), Sequences({1})}), FailsWith("no field \"x\""));
  EXPECT_THAT(Concat({}), FailsWith("no dataset"));
}

TEST(Mix, KeepsQuotasAndEachSourcesOrderAcrossEpochs) {
  const Dataset data =
      Mix({Range(5), Range(103).Skip(100)}, {.weights = {2, 1}, .size = 7});
  EXPECT_TRUE(CheckDataset(data.Shuffle().Batch(2)));
  Loader loader = Unwrap(data.Open());
  Strings small;
  Strings large;
  for (size_t epoch = 1; epoch <= 3; ++epoch) {
    for (const std::string& key : NextKeys(loader))
      (key.size() == 1 ? small : large).push_back(key);
    EXPECT_EQ(small.size(), 5 * epoch);
    EXPECT_EQ(large.size(), 2 * epoch);
  }
  for (size_t i = 0; i < small.size(); ++i)
    EXPECT_EQ(small[i], std::to_string(i % 5));
  EXPECT_THAT(large, ElementsAre("100", "101", "102", "100", "101", "102"));
}

TEST(Mix, RefusesWhatCannotBeMixed) {
  EXPECT_THAT(Mix({Range(1), Range(1)}, {.weights = {1}, .size = 4}),
              FailsWith("weight"));
  EXPECT_THAT(Mix({Range(1), Range(1)}, {.weights = {99, 1}, .size = 4}),
              FailsWith("never appear"));
  EXPECT_THAT(Mix({Range(1), Range(0)}, {.weights = {1, 1}, .size = 4}).Open(),
              FailsWith("Range(index: 0)", "no records"));
}

}  // namespace
}  // namespace shapeline::testing
