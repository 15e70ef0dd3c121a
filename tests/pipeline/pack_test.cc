#include <algorithm>
#include <set>

#include "tests/pipeline/batch_test_util.h"

namespace shapeline::testing {
namespace {

TEST(Pack, PutsRecordsEndToEndWithSegmentsAndPositions) {
  const Dataset data = Zip({Sequences({3, 2}), Range(2)})
                           .Pack({.length = 6,
                                  .rows = 2,
                                  .pad_values = {{"x", -1}, {"index", -5}}});
  EXPECT_EQ(data.spec().ToString(),
            "x: f32[2, 6] at 16000 Hz, padded with -1\n"
            "index: i64[2, segments<=6] in [0, 2), padded with -5\n"
            "segments: i32[2, 6] in [0, 7)\n"
            "positions: i32[2, 6] in [0, 6)");
  const Batch batch = FirstBatch(data);
  const std::vector<Segment> segments = batch.segments(0);
  ASSERT_EQ(segments.size(), 2);
  if (segments[0].key == "0") {
    EXPECT_THAT(RowOf<float>(batch, "x", 0),
                ElementsAre(1, 2, 3, 101, 102, -1));
    EXPECT_THAT(RowOf<int32_t>(batch, "segments", 0),
                ElementsAre(1, 1, 1, 2, 2, 0));
    EXPECT_THAT(RowOf<int32_t>(batch, "positions", 0),
                ElementsAre(0, 1, 2, 0, 1, 0));
    EXPECT_THAT(RowOf<int64_t>(batch, "index", 0), ElementsAre(0, 1));
    EXPECT_THAT(batch.keys(), ElementsAre("0 + 1", ""));
    EXPECT_THAT(batch.cu_seq_lens(), ElementsAre(0, 3, 5, 6, 12));
  } else {
    EXPECT_THAT(RowOf<float>(batch, "x", 0),
                ElementsAre(101, 102, 1, 2, 3, -1));
    EXPECT_THAT(RowOf<int32_t>(batch, "segments", 0),
                ElementsAre(1, 1, 2, 2, 2, 0));
    EXPECT_THAT(RowOf<int32_t>(batch, "positions", 0),
                ElementsAre(0, 1, 0, 1, 2, 0));
    EXPECT_THAT(RowOf<int64_t>(batch, "index", 0), ElementsAre(1, 0));
    EXPECT_THAT(batch.keys(), ElementsAre("1 + 0", ""));
    EXPECT_THAT(batch.cu_seq_lens(), ElementsAre(0, 2, 5, 6, 12));
  }
  EXPECT_THAT(batch.lengths("x"), ElementsAre(5, 0));
  EXPECT_THAT(batch.lengths("index"), ElementsAre(2, 0));
  EXPECT_THAT(batch.weights(), ElementsAre(1, 0));
  EXPECT_THAT(RowOf<float>(batch, "x", 1), Each(-1));
  EXPECT_THAT(RowOf<int64_t>(batch, "index", 1), Each(-5));
  EXPECT_EQ(batch.step_tokens("x"), 5);
  EXPECT_EQ(Unwrap(data.Open()).spec().fields[1].axes[1].max(), 3);
}

TEST(Pack, DeliversEachRecordOnceAndWhole) {
  std::vector<int> lengths = RandomLengths(40, 9);
  lengths[7] = 0;
  const Dataset data = Sequences(lengths);
  const Records records = PlainSequences(lengths);
  for (const Dataset& input :
       {data, data.Shuffle({.window = 8, .streams = 2})}) {
    EXPECT_TRUE(CheckDataset(input.Pack({.length = 12, .rows = 2}).Select("x"),
                             {.records = records}));
  }
  EXPECT_TRUE(
      CheckDataset(Mix({Zip({data, Sequences(lengths, "y"), Range(40)}),
                        Zip({Sequences({4}), Sequences({4}, "y"), Range(1)})},
                       {.weights = {3, 1}, .size = 20})
                       .Pack({.length = 12, .rows = 2, .max_segments = 3})));
}

TEST(Pack, KeepsToAWindowOfAShardLocalOrder) {
  Loader loader = Unwrap(Sequences(RandomLengths(4000, 30))
                             .Shuffle({.window = 250, .streams = 2})
                             .Pack({.length = 64, .rows = 4})
                             .Open({.ranks = 2}));
  EXPECT_THAT(loader.report().warnings, ::testing::IsEmpty());
  // A rank has whole runs of neighbours, where a full shuffle gives it half.
  std::set<int> own;
  for (const std::string& key : NextKeys(loader)) own.insert(std::stoi(key));
  const auto neighbours =
      std::ranges::count_if(own, [&](int id) { return own.contains(id + 1); });
  EXPECT_GT(neighbours, std::ssize(own) * 9 / 10);
}

TEST(Pack, FillsRowsAndRenewsThemInEachEpoch) {
  Loader loader = Unwrap(Sequences(RandomLengths(2000, 200))
                             .Pack({.length = 512, .rows = 1})
                             .Open());
  std::vector<std::set<std::pair<std::string, std::string>>> pairs(2);
  for (int epoch = 0; epoch < 2; ++epoch) {
    int64_t used = 0;
    for (int64_t step = 0; step < loader.steps(epoch); ++step) {
      const BatchLayout plan = Unwrap(loader.Plan(epoch, step));
      used += plan.lengths("x")[0];
      for (const Segment& a : plan.segments(0)) {
        for (const Segment& b : plan.segments(0)) {
          if (a.key < b.key) pairs[epoch].emplace(a.key, b.key);
        }
      }
    }
    EXPECT_GT(used, loader.steps(epoch) * 512 * 99 / 100);
  }
  EXPECT_LT(
      std::ranges::count_if(
          pairs[0], [&](const auto& pair) { return pairs[1].contains(pair); }),
      std::ssize(pairs[0]) / 5);
}

TEST(Pack, CapsTheSegmentsOfARow) {
  const Dataset data = Zip({Sequences({1, 1, 1, 1, 1}), Range(5)})
                           .Pack({.length = 8, .rows = 3, .max_segments = 2});
  const Batch batch = FirstBatch(data);
  EXPECT_EQ(Unwrap(batch.shape("index")), Shape({3, 2}));
  EXPECT_THAT(batch.lengths("index"), UnorderedElementsAreArray({2, 2, 1}));
}

TEST(Pack, RefusesSplitsCutsOrDropsAnOverlongRecord) {
  const auto packed = [](Overlong overlong) {
    return Sequences({2, 9})
        .Pack({.length = 4, .rows = 2, .overlong = overlong})
        .Select("x");
  };
  EXPECT_THAT(packed(Overlong::kError).Open(),
              FailsWith("record \"1\"", "the length 9, beyond a row's 4"));
  const PlainRecord whole = {"0", {PlainField::Sequence({1, 2})}};
  const PlainRecord first = {"1", {PlainField::Sequence({101, 102, 103, 104})}};
  EXPECT_TRUE(
      CheckDataset(packed(Overlong::kDrop), {.records = Records{whole}}));
  EXPECT_TRUE(
      CheckDataset(packed(Overlong::kCut), {.records = Records{whole, first}}));
  EXPECT_TRUE(CheckDataset(
      packed(Overlong::kSplit),
      {.records = Records{whole,
                          first,
                          {"1", {PlainField::Sequence({105, 106, 107, 108})}},
                          {"1", {PlainField::Sequence({109})}}}}));
  EXPECT_EQ(ReportAfterEpoch(packed(Overlong::kDrop))
                .Total("overlong records dropped"),
            1);
  EXPECT_EQ(ReportAfterEpoch(packed(Overlong::kCut))
                .Total("steps cut from overlong records"),
            5);
  EXPECT_EQ(ReportAfterEpoch(packed(Overlong::kSplit))
                .Total("overlong records split"),
            1);
}

TEST(Pack, WarnsOfComputingALongRecordForEachPiece) {
  const Dataset computed =
      Sequences({100, 1}).Map("x", [](Floats in, View<float, kAny> out) {
        std::ranges::copy(in, out.begin());
      });
  const PackOptions options = {
      .length = 4, .rows = 2, .overlong = Overlong::kSplit};
  EXPECT_THAT(Unwrap(computed.Pack(options).Open()).report().warnings,
              ElementsAre(HasSubstr("put Cache before it")));
  EXPECT_THAT(Unwrap(computed.Cache().Pack(options).Open()).report().warnings,
              ::testing::IsEmpty());
}

TEST(Pack, BlanksOnlyTheSegmentOfABadRecord) {
  const Dataset data = Zip({Range(3), Sequences({2, 2, 2})})
                           .Map("x",
                                [](Floats in, View<float, kAny> out) {
                                  std::ranges::copy(in, out.begin());
                                  return in(0) == 101
                                             ? absl::DataLossError("damaged")
                                             : absl::OkStatus();
                                })
                           .Pack({.length = 6,
                                  .rows = 1,
                                  .pad_values = {{"x", -1}, {"index", -1}}});
  EXPECT_THAT(TryBatches(data), FailsWith("record \"1\"", "damaged"));
  const Batch batch = FirstBatch(data, {.skip_bad = 1});
  EXPECT_THAT(batch.weights(), ElementsAre(1));
  const std::vector<Segment> segments = batch.segments(0);
  ASSERT_EQ(segments.size(), 3);
  for (size_t i = 0; i < 3; ++i) {
    const int id = std::stoi(segments[i].key);
    EXPECT_EQ(segments[i].skipped, id == 1);
    EXPECT_EQ(RowOf<int64_t>(batch, "index", 0)[i], id == 1 ? -1 : id);
    EXPECT_EQ(RowOf<float>(batch, "x", 0)[2 * i + 1],
              id == 1 ? -1 : 100 * id + 2);
    EXPECT_EQ(RowOf<int32_t>(batch, "segments", 0)[2 * i], id == 1 ? 0 : i + 1);
  }
}

TEST(Pack, RefusesWhatItCannotPack) {
  const Dataset data = Sequences({1, 2});
  EXPECT_THAT(data.Pack({.length = 4}).status(),
              FailsWith("`rows` must be positive"));
  EXPECT_THAT(data.Pack({.length = 1 << 30, .rows = 4}).status(),
              FailsWith("at most"));
  EXPECT_THAT(data.Pack({.length = 4, .rows = 1, .overlong = Overlong::kAlone})
                  .status(),
              FailsWith("cannot go alone"));
  EXPECT_THAT(Range(3).Pack({.length = 4, .rows = 1}).status(),
              FailsWith("name the `fields`"));
  EXPECT_THAT(
      data.Rename("x", "segments").Pack({.length = 4, .rows = 1}).status(),
      FailsWith("Rename that"));
  const Dataset two = Zip({data, Sequences({1, 3}, "y")});
  EXPECT_THAT(
      two.Pack({.length = 4, .rows = 1}).Open(),
      FailsWith("record \"1\"", "\"x\" has the length 2, but \"y\" has 3"));
  EXPECT_THAT(two.Pack({.length = 4, .rows = 1, .fields = "x"}).status(),
              FailsWith("y: ", "varies along an axis that is not packed"));
}

TEST(PackForTransformers, GivesIdsLabelsAndPositions) {
  const Dataset ids =
      FromVector(std::vector<std::vector<uint16_t>>{{5, 6, 7}, {5, 6, 7}},
                 {.field = "input_ids"});
  const PackOptions options = {
      .length = 7, .rows = 2, .pad_values = {{"input_ids", 9}}};
  const Batch batch = FirstBatch(ids.PackForTransformers(options));
  ASSERT_EQ(batch.spec().fields.size(), 3);
  EXPECT_THAT(RowOf<int64_t>(batch, "input_ids", 0),
              ElementsAre(5, 6, 7, 5, 6, 7, 9));
  EXPECT_THAT(RowOf<int64_t>(batch, "labels", 0),
              ElementsAre(-100, 6, 7, -100, 6, 7, -100));
  EXPECT_THAT(RowOf<int64_t>(batch, "position_ids", 0),
              ElementsAre(0, 1, 2, 0, 1, 2, 0));
  EXPECT_THAT(RowOf<int64_t>(batch, "labels", 1), Each(-100));

  const Dataset labelled =
      Zip({Range(2), ids,
           FromVector(
               std::vector<std::vector<int>>{{-100, -100, 7}, {-100, -100, 7}},
               {.field = "labels"})});
  EXPECT_THAT(RowOf<int64_t>(FirstBatch(labelled.PackForTransformers(options)),
                             "labels", 0),
              ElementsAre(-100, -100, 7, -100, -100, 7, -100));
  EXPECT_TRUE(CheckDataset(labelled.Repeat(5).PackForTransformers(options)));
  EXPECT_THAT(Sequences({2}, "input_ids").PackForTransformers(options).status(),
              FailsWith("expected a sequence of integers"));
}

TEST(PackForTransformers, IgnoresTheFirstLabelOfEachPiece) {
  const Batch batch = FirstBatch(
      FromVector(std::vector<std::vector<int>>{{1, 2, 3, 4}}, {.field = "text"})
          .PackForTransformers({.length = 2,
                                .rows = 2,
                                .fields = "text",
                                .overlong = Overlong::kSplit}));
  for (int row = 0; row < 2; ++row) {
    EXPECT_THAT(RowOf<int64_t>(batch, "labels", row),
                ElementsAre(-100, batch.segments(row)[0].offset + 2));
    EXPECT_THAT(RowOf<int64_t>(batch, "position_ids", row), ElementsAre(0, 1));
  }
}

}  // namespace
}  // namespace shapeline::testing
