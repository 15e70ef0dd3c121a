// BatchByGroup, BalanceClasses, Split by a field and Mix by temperature.
#include <map>
#include <numeric>
#include <set>

#include "tests/pipeline/batch_test_util.h"

namespace shapeline::testing {
namespace {

using ::testing::Pair;

// Field "group" is g in sizes[g] records. Field "draw" is random.
Dataset Grouped(const std::vector<int>& sizes) {
  std::vector<int> groups;
  for (int group = 0; group < std::ssize(sizes); ++group)
    groups.insert(groups.end(), sizes[group], group);
  return FromVector(groups, {.field = "group"})
      .Map("group",
           [](int, Random& random) { return random.Below(int64_t{1} << 40); },
           {.into = "draw"});
}

int GroupOf(const PlainRecord& record) {
  return static_cast<int>(record.fields[0].numbers[0]);
}

std::map<int, int> CountGroups(const Records& records) {
  std::map<int, int> counts;
  for (const PlainRecord& record : records) ++counts[GroupOf(record)];
  return counts;
}

size_t DistinctDraws(const Records& records) {
  std::set<double> draws;
  for (const PlainRecord& record : records)
    draws.insert(record.fields[1].numbers[0]);
  return draws.size();
}

size_t DistinctKeys(const Records& records) {
  const Strings keys = KeysOf(records);
  return std::set(keys.begin(), keys.end()).size();
}

TEST(BatchByGroup, GivesDifferentGroupsInAdjacentRowsAndEveryRecord) {
  for (int seed = 0; seed < 40; ++seed) {
    std::vector<int> sizes = RandomLengths(3 + seed % 9, 1 + seed);
    const int records = std::reduce(sizes.begin(), sizes.end());
    Loader loader = Unwrap(
        Grouped(sizes)
            .BatchByGroup({.field = "group", .groups = 3, .rows_per_group = 2})
            .Open({.seed = static_cast<uint64_t>(seed)}));
    const std::vector<PlainBatch> batches = NextBatches(loader);
    for (const PlainBatch& batch : batches) {
      ASSERT_EQ(batch.rows.size(), 6);
      EXPECT_THAT(CountGroups(batch.rows),
                  ElementsAre(Pair(::testing::_, 2), Pair(::testing::_, 2),
                              Pair(::testing::_, 2)));
      for (int row = 0; row < 6; row += 2) {
        const int group = GroupOf(batch.rows[row]);
        EXPECT_EQ(GroupOf(batch.rows[row + 1]), group);
        EXPECT_EQ(batch.rows[row].key == batch.rows[row + 1].key,
                  sizes[group] == 1);
      }
    }
    const Records rows = RowsOf(batches);
    EXPECT_EQ(DistinctKeys(rows), records);
    EXPECT_EQ(DistinctDraws(rows), rows.size());
    EXPECT_EQ(loader.report().Total("records repeated to fill groups"),
              std::ssize(rows) - records);
    EXPECT_EQ(loader.steps(1), loader.steps(0));
  }
}

TEST(BatchByGroup, RepeatsNothingWhereGroupsAreEven) {
  Loader loader = Unwrap(
      Grouped({4, 4, 4, 4, 4, 4})
          .BatchByGroup({.field = "group", .groups = 2, .rows_per_group = 2})
          .Open());
  const Strings first = NextKeys(loader);
  EXPECT_EQ(first.size(), 24);
  EXPECT_NE(NextKeys(loader), first);
}

TEST(BatchByGroup, KeepsADatasetsPromises) {
  EXPECT_TRUE(CheckDataset(
      Grouped({5, 1, 3, 4})
          .Shuffle()
          .BatchByGroup({.field = "group", .groups = 2, .rows_per_group = 2})));
  // A sample may have too few groups.
  EXPECT_TRUE(CheckDataset(Sequences(RandomLengths(20, 5))
                               .Shuffle()
                               .Take(3)
                               .BatchByGroup({.group =
                                                  [](std::string_view key) {
                                                    return std::string(
                                                        1, key.back());
                                                  },
                                              .groups = 4,
                                              .rows_per_group = 2,
                                              .pad_values = {{"x", -1}},
                                              .masks = {{"x", "mask"}}})));
}

TEST(BatchByGroup, RefusesWhatIsNoGroup) {
  const Dataset data = Grouped({2, 2});
  const auto by = [](const std::string& field, int groups = 1) {
    return GroupOptions{.field = field, .groups = groups, .rows_per_group = 1};
  };
  EXPECT_THAT(data.BatchByGroup(by("")).status(),
              FailsWith("either a `field` or a `group`"));
  EXPECT_THAT(data.BatchByGroup(by("draw")).status(),
              FailsWith("differs between epochs"));
  EXPECT_THAT(Sequences({1}).BatchByGroup(by("x")).status(),
              FailsWith("one integer or string"));
  EXPECT_THAT(data.BatchByGroup(by("group", 3)).Open(),
              FailsWith("needs 3 groups, but the data has 2"));
}

TEST(BatchByGroup, RefusesAStateOfOtherGroups) {
  const GroupOptions options = {
      .field = "group", .groups = 1, .rows_per_group = 1};
  const auto open = [&](const std::vector<int>& sizes) {
    return Unwrap(Grouped(sizes).BatchByGroup(options).Open());
  };
  EXPECT_THAT(open({1, 3}).Resume(open({2, 2}).state()),
              FailsWith("cannot resume"));
}

TEST(BalanceClasses, GivesExactSharesAndGoesOnInTheNextEpoch) {
  const Dataset data = Grouped({24, 2, 4}).BalanceClasses({.field = "group"});
  Loader loader = Unwrap(data.Open());
  Records rows = RowsOf(NextBatches(loader));
  EXPECT_THAT(CountGroups(rows),
              ElementsAre(Pair(0, 10), Pair(1, 10), Pair(2, 10)));
  EXPECT_FALSE(std::ranges::is_sorted(rows, {}, GroupOf));
  std::ranges::copy(RowsOf(NextBatches(loader)), std::back_inserter(rows));
  EXPECT_EQ(DistinctKeys(rows), 20 + 2 + 4);
  EXPECT_EQ(DistinctDraws(rows), 60);
  EXPECT_TRUE(CheckDataset(data.Batch(4)));
}

TEST(BalanceClasses, TakesATemperatureAndASize) {
  const Dataset data = Grouped({36, 4, 1});
  EXPECT_THAT(CountGroups(ReadRows(data.BalanceClasses(
                  {.field = "group", .temperature = 2, .size = 18}))),
              ElementsAre(Pair(0, 12), Pair(1, 4), Pair(2, 2)));
  EXPECT_EQ(DistinctKeys(ReadRows(
                data.BalanceClasses({.field = "group", .temperature = 1}))),
            41);
  EXPECT_THAT(data.BalanceClasses({.field = "group", .size = 2}).Open(),
              FailsWith("the class \"2\" would never appear"));
  EXPECT_THAT(
      data.Shuffle().Take(9).BalanceClasses({.field = "group"}).status(),
      FailsWith("other records in each epoch"));
}

TEST(BalanceClasses, SkipsARecordWhoseClassFailsToLoad) {
  const Dataset data = Range(7)
                           .Map("index",
                                [](int64_t i) -> absl::StatusOr<int64_t> {
                                  if (i == 3)
                                    return absl::DataLossError("no label");
                                  return i % 2;
                                })
                           .BalanceClasses({.field = "index"});
  EXPECT_THAT(data.Open(), FailsWith("record \"3\"", "no label"));
  EXPECT_THAT(CountGroups(ReadRows(data, {.skip_bad = 1})),
              ElementsAre(Pair(0, 3), Pair(1, 3)));
}

TEST(Split, ByAFieldIsTheSplitByThatName) {
  const Dataset data =
      Range(200).Map("index", [](int64_t i) { return std::to_string(i % 10); },
                     {.into = "speaker"});
  const DatasetSplit by_field =
      data.Split({.fraction = 0.3, .field = "speaker"});
  const DatasetSplit by_key =
      data.Split({.fraction = 0.3, .group = [](std::string_view key) {
                    return std::string(1, key.back());
                  }});
  EXPECT_EQ(ReadKeys(by_field.held_out), ReadKeys(by_key.held_out));
  EXPECT_EQ(ReadKeys(by_field.kept), ReadKeys(by_key.kept));
  EXPECT_THAT(data.Split({.field = "name"}).kept.status(),
              FailsWith("no field \"name\""));
}

TEST(Mix, ByTemperatureWeighsTheSizes) {
  const auto constant = [](int value, int count) {
    return FromVector(std::vector(count, value));
  };
  const std::vector<Dataset> both = {constant(0, 90), constant(1, 10)};
  EXPECT_THAT(CountGroups(ReadRows(Mix(both, {.temperature = 2}))),
              ElementsAre(Pair(0, 75), Pair(1, 25)));
  EXPECT_THAT(CountGroups(ReadRows(Mix(
                  both, {.weights = {1, 16}, .size = 10, .temperature = 2}))),
              ElementsAre(Pair(0, 2), Pair(1, 8)));
  EXPECT_TRUE(CheckDataset(Mix(both, {.size = 12, .temperature = 5}).Batch(4)));
  EXPECT_THAT(Unwrap(Mix(both, {.temperature = 2}).Open())
                  .Resume(Unwrap(Mix(both, {.temperature = 3}).Open()).state()),
              FailsWith("the graph has changed"));
  EXPECT_THAT(Mix(both, {.temperature = -1}).status(),
              FailsWith("`temperature`"));
}

}  // namespace
}  // namespace shapeline::testing
