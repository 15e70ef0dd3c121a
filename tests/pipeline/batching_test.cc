#include <algorithm>
#include <iostream>
#include <map>
#include <numeric>
#include <set>

#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

std::vector<int> UniformLengths(int count, int low, int high,
                                uint64_t seed = 0) {
  Random random(seed);
  std::vector<int> lengths(count);
  for (int& length : lengths)
    length = low + static_cast<int>(random.Below(high - low + 1));
  return lengths;
}

std::multiset<std::set<std::string>> Groups(
    const std::vector<PlainBatch>& batches) {
  std::multiset<std::set<std::string>> groups;
  for (const PlainBatch& batch : batches) {
    const Strings keys = KeysOf(batch.rows);
    groups.emplace(keys.begin(), keys.end());
  }
  return groups;
}

TEST(Batch, HasAnExactStepCount) {
  EXPECT_EQ(Unwrap(Range(32).Batch(16).Open()).steps(), 2);
  EXPECT_EQ(Unwrap(TryBatches(Range(32).Batch(16))).size(), 2);
  EXPECT_THAT(Range(3).Batch(0), FailsWith("at least 1"));
}

TEST(Batch, FillsShortensOrDropsTheLast) {
  const Dataset data = Sequences({2, 1, 3});
  EXPECT_EQ(data.Batch(2).spec().ToString(), "x: f32[2, length] at 16000 Hz");
  const PlainBatch filled = Unwrap(TryBatches(data.Batch(2)))[1];
  EXPECT_EQ(filled.shapes[0], (Shape{2, 3}));
  EXPECT_EQ(filled.filler, 1);
  const Dataset shortened = data.Batch(2, {.remainder = Remainder::kShort});
  EXPECT_EQ(Unwrap(TryBatches(shortened))[1].shapes[0], (Shape{1, 3}));
  EXPECT_TRUE(CheckDataset(shortened, {.records = PlainSequences({2, 1, 3})}));
  const Dataset dropped = data.Batch(2, {.remainder = Remainder::kDrop});
  EXPECT_TRUE(CheckDataset(dropped, {.records = PlainSequences({2, 1})}));
  EXPECT_EQ(
      ReportAfterEpoch(dropped).Total("records dropped from last batches"), 1);
  EXPECT_THAT(data.Batch(4, {.remainder = Remainder::kDrop}).Open(),
              FailsWith("Batch(4", "no batches"));
}

TEST(BucketByLength, NeverExceedsTheBudget) {
  for (const std::vector<int>& lengths :
       {{1, 1, 1, 7}, {2, 2, 2, 2, 8}, {0, 0, 10}, UniformLengths(30, 0, 10)}) {
    for (const int padded_lengths : {0, 2}) {
      const Dataset data = Sequences(lengths).BucketByLength(
          {.field = "x", .budget = 10, .padded_lengths = padded_lengths});
      EXPECT_TRUE(CheckDataset(data, {.records = PlainSequences(lengths)}));
      for (const PlainBatch& batch : Unwrap(TryBatches(data)))
        EXPECT_LE(batch.shapes[0].elements(), 10);
    }
  }
}

TEST(BucketByLength, PrintsTheDatasOwnBounds) {
  const Dataset data =
      Sequences({10, 40, 25}).BucketByLength({.field = "x", .budget = 80});
  EXPECT_THAT(data.spec().ToString(), HasSubstr("f32[batch, length]"));
  EXPECT_THAT(Unwrap(data.Open()).spec().ToString(),
              HasSubstr("f32[batch<=8, length<=40]"));
  const Dataset few =
      Sequences(std::vector(9, 1))
          .BucketByLength({.field = "x", .budget = 80, .max_rows = 4});
  EXPECT_EQ(Unwrap(few.Open()).steps(), 3);
}

TEST(BucketByLength, IncludesABoundaryInItsBucketAndKeepsLeftovers) {
  BucketOptions options = {
      .field = "x", .boundaries = {8, 20}, .batch_sizes = {4, 4}};
  const std::vector lengths = {7, 8, 9, 1, 12};
  const Dataset data = Sequences(lengths).BucketByLength(options);
  EXPECT_TRUE(CheckDataset(data, {.records = PlainSequences(lengths)}));
  EXPECT_THAT(Groups(Unwrap(TryBatches(data))),
              ElementsAre(ElementsAre("0", "1", "3"), ElementsAre("2", "4")));
  options.pad_to_boundary = true;
  const Dataset padded = Sequences(lengths).BucketByLength(options);
  EXPECT_TRUE(CheckDataset(padded, {.records = PlainSequences(lengths)}));
  for (const PlainBatch& batch : Unwrap(TryBatches(padded))) {
    EXPECT_EQ(batch.shapes[0], (Shape{4, batch.rows.size() == 3 ? 8 : 20}));
  }
}

TEST(BucketByLength, FollowsThePolicyForOverlongRecords) {
  for (BucketOptions options :
       {BucketOptions{.field = "x", .boundaries = {10}, .batch_sizes = {4}},
        BucketOptions{.field = "x", .budget = 10}}) {
    const Dataset data = Sequences({9, 10, 19, 11});
    EXPECT_THAT(data.BucketByLength(options).Open(),
                FailsWith("2 bad records", "record \"2\"", "length 19", "of 10",
                          "length 11", "`overlong`"));
    options.overlong = Overlong::kDrop;
    EXPECT_TRUE(CheckDataset(data.BucketByLength(options),
                             {.records = PlainSequences({9, 10})}));
    EXPECT_EQ(ReportAfterEpoch(data.BucketByLength(options))
                  .Total("overlong records dropped"),
              2);
    options.overlong = Overlong::kAlone;
    EXPECT_TRUE(CheckDataset(data.BucketByLength(options),
                             {.records = PlainSequences({9, 10, 19, 11})}));
    EXPECT_EQ(
        Groups(Unwrap(TryBatches(data.BucketByLength(options)))).count({"2"}),
        1);
  }
}

TEST(BucketByLength, TrimsTheFieldsThatShareTheAxisAlike) {
  const Dataset data =
      Zip({Sequences({4, 6}, "audio"), Sequences({2, 3}, "labels"),
           Sequences({1, 5}, "text")})
          .DeclareEqual(
              {.field = "audio", .other_field = "labels", .multiple = 2})
          .BucketByLength({.field = "audio", .budget = 100, .trim = true});
  EXPECT_TRUE(CheckDataset(data));
  const PlainBatch batch = Unwrap(TryBatches(data))[0];
  EXPECT_THAT(batch.shapes, ElementsAre(Shape{2, 4}, Shape{2, 2}, Shape{2, 5}));
  const PlainRecord longer =
      std::ranges::max(batch.rows, {}, &PlainRecord::key);
  EXPECT_THAT(longer.fields[0].numbers, ElementsAre(101, 102, 103, 104));
  EXPECT_THAT(longer.fields[1].numbers, ElementsAre(101, 102));
  EXPECT_EQ(ReportAfterEpoch(data).Total("values trimmed"), 3);
}

TEST(BucketByLength, IsFreshInEachEpochAndHasNoTrend) {
  std::vector<int> lengths(100);
  std::iota(lengths.begin(), lengths.end(), 1);
  Loader loader = Unwrap(
      Sequences(lengths)
          .BucketByLength(
              {.field = "x", .boundaries = {50, 100}, .batch_sizes = {5, 5}})
          .Open());
  const auto first = Groups(NextBatches(loader));
  int long_and_early = 0;
  for (int epoch = 0; epoch < 10; ++epoch) {
    const std::vector<PlainBatch> batches = NextBatches(loader);
    for (const auto& group : Groups(batches)) EXPECT_EQ(first.count(group), 0);
    for (int step = 0; step < 10; ++step)
      long_and_early += batches[step].shapes[0][1] > 50 ? 1 : 0;
  }
  EXPECT_NEAR(long_and_early, 50, 15);
}

TEST(BucketByLength, PadsLittleAndStillMixes) {
  const std::vector<int> lengths = UniformLengths(10000, 64, 1024);
  const Dataset data =
      FromFunction(10000, [](int64_t, View<uint8_t, kAny>) {},
                   {.extents = [&](int64_t i) { return Shape{lengths[i]}; }});
  Loader loader =
      Unwrap(data.Shuffle()
                 .BucketByLength({.field = "value", .budget = 16384})
                 .Open());
  std::map<std::string, std::pair<int, int>> batches_of;  // In two epochs.
  for (int epoch = 0, step = 0; epoch < 2; ++epoch) {
    for (const absl::StatusOr<Batch>& batch : loader.NextEpoch()) {
      ++step;
      for (const std::string& key : batch->keys()) {
        (epoch == 0 ? batches_of[key].first : batches_of[key].second) = step;
      }
    }
  }
  std::map<int, int> in_first;
  std::map<std::pair<int, int>, int> in_both;
  double pairs = 0;
  double repeated = 0;
  for (const auto& [key, batches] : batches_of) {
    pairs += in_first[batches.first]++;
    repeated += in_both[batches]++;
  }
  const Report report = loader.report();
  const double padding =
      static_cast<double>(report.padding_values) /
      static_cast<double>(report.values + report.padding_values);
  std::cout << "padding " << padding << ", pairs repeated " << repeated / pairs
            << '\n';
  EXPECT_LE(padding, 0.025);
  EXPECT_LE(repeated / pairs, 0.5);
}

TEST(BucketByLength, GroupsByTwoAxesWithinBothBudgets) {
  const Dataset data = Zip({Sequences(UniformLengths(1000, 10, 60, 1), "audio"),
                            Sequences(UniformLengths(1000, 5, 50, 2), "text")});
  BucketOptions options = {.field = "audio", .budget = 300};
  const int64_t one_axis =
      ReportAfterEpoch(data.BucketByLength(options)).padding_values;
  options.second_field = "text";
  options.second_budget = 250;
  EXPECT_LT(ReportAfterEpoch(data.BucketByLength(options)).padding_values,
            one_axis * 3 / 4);
  for (options.padded_lengths = 0; options.padded_lengths <= 3;
       options.padded_lengths += 3) {
    std::set<std::array<int64_t, 3>> shapes;
    for (const PlainBatch& batch :
         Unwrap(TryBatches(data.BucketByLength(options)))) {
      EXPECT_LE(batch.shapes[0].elements(), 300);
      EXPECT_LE(batch.shapes[1].elements(), 250);
      shapes.insert(
          {batch.shapes[0][0], batch.shapes[0][1], batch.shapes[1][1]});
    }
    EXPECT_EQ(shapes.size() <= 9, options.padded_lengths == 3);
    EXPECT_TRUE(CheckDataset(data.Take(30).BucketByLength(options),
                             {.records = ReadRows(data.Take(30))}));
  }
}

TEST(BucketByLength, RefusesOptionsThatContradict) {
  const Dataset data = Sequences({1});
  EXPECT_THAT(data.BucketByLength({.field = "x"}), FailsWith("either"));
  EXPECT_THAT(data.BucketByLength({.field = "y", .budget = 4}),
              FailsWith("no field \"y\""));
  EXPECT_THAT(data.BucketByLength(
                  {.field = "x", .boundaries = {4, 2}, .batch_sizes = {1, 1}}),
              FailsWith("rise"));
  EXPECT_THAT(data.BucketByLength(
                  {.field = "x", .boundaries = {4}, .batch_sizes = {1, 1}}),
              FailsWith("each boundary"));
  EXPECT_THAT(Range(2).BucketByLength({.field = "index", .budget = 4}),
              FailsWith("no axis"));
}

}  // namespace
}  // namespace shapeline::testing
