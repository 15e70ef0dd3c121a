#include <cmath>
#include <limits>

#include "shapeline/ops/cast.h"
#include "tests/pipeline/batch_test_util.h"

namespace shapeline::testing {
namespace {

Dataset Pictures(const std::vector<Shape>& sizes) {
  return FromFunction(std::ssize(sizes),
                      [](int64_t i, View<float, kAny, kAny, 2> out) {
                        std::ranges::fill(out, static_cast<float>(i + 1));
                      },
                      {.fields = "image", .extents = [sizes](int64_t i) {
                         return Shape{sizes[i][0], sizes[i][1], 2};
                       }});
}

TEST(Padding, HasItsValueAlsoThroughoutFiller) {
  const Dataset data =
      Zip({Sequences({1, 3}), Sequences({2, 1}, "y"), Range(2)})
          .Batch(3, {.pad_values = {{"x", -7}, {"index", -100}},
                     .masks = {{"x", "mask"}}});
  EXPECT_EQ(data.spec().fields[0].pad_value, -7);
  const Batch batch = FirstBatch(data);
  EXPECT_THAT(RowOf<float>(batch, "x", 0), ElementsAre(1, -7, -7));
  EXPECT_THAT(RowOf<float>(batch, "x", 2), Each(-7));
  EXPECT_THAT(RowOf<int64_t>(batch, "index", 2), ElementsAre(-100));
  EXPECT_THAT(RowOf<float>(batch, "y", 2), ElementsAre(1, 2));
  EXPECT_THAT(RowOf<bool>(batch, "mask", 0), ElementsAre(true, false, false));
  EXPECT_THAT(RowOf<bool>(batch, "mask", 2), Each(false));
  EXPECT_TRUE(CheckDataset(data));
  EXPECT_EQ(ReportAfterEpoch(data).padding_values, 3);
}

TEST(Padding, FillsARankThatHasNoBatch) {
  const Batch batch =
      FirstBatch(Sequences({2}).Batch(1, {.pad_values = {{"x", -100}}}),
                 {.rank = 1, .ranks = 2});
  EXPECT_THAT(RowOf<float>(batch, "x", 0), ElementsAre(-100, -100));
}

TEST(Padding, GoesOnTheLeftAndToAMultiple) {
  const Dataset data = Sequences({1, 5}).Batch(
      2, {.pad_left = true, .pad_to_multiple = 3, .masks = {{"x", "mask"}}});
  const Batch batch = FirstBatch(data);
  EXPECT_THAT(RowOf<float>(batch, "x", 1),
              ElementsAre(0, 101, 102, 103, 104, 105));
  EXPECT_THAT(RowOf<bool>(batch, "mask", 0), ElementsAre(0, 0, 0, 0, 0, 1));
  EXPECT_THAT(batch.lengths("x"), ElementsAre(1, 5));
  EXPECT_EQ(batch.spec().fields[0].axes[1].max(), 6);
  EXPECT_TRUE(
      CheckDataset(data.Select("x"), {.records = PlainSequences({1, 5})}));
}

TEST(Padding, CoversEachAxisOfAnImage) {
  const Dataset data = Pictures({{1, 1}, {2, 2}, {0, 1}})
                           .Batch(3, {.pad_values = {{"image", 9}},
                                      .pad_left = true,
                                      .masks = {{"image", "mask"}}});
  const Batch batch = FirstBatch(data);
  EXPECT_THAT(RowOf<float>(batch, "image", 0),
              ElementsAre(9, 9, 9, 9, 9, 9, 1, 1));
  EXPECT_EQ(Unwrap(batch.shape("mask")), Shape({3, 2, 2}));
  EXPECT_THAT(RowOf<bool>(batch, "mask", 0), ElementsAre(0, 0, 0, 1));
  EXPECT_TRUE(CheckDataset(data));
}

TEST(Padding, KeepsOneAxisAMultipleOfAnother) {
  const Batch batch = FirstBatch(
      Zip({Sequences({5}), Sequences({15}, "y")})
          .DeclareEqual({.field = "y", .other_field = "x", .multiple = 3})
          .Batch(1, {.pad_to_multiple = 4}));
  EXPECT_EQ(Unwrap(batch.shape("x")), Shape({1, 8}));
  EXPECT_EQ(Unwrap(batch.shape("y")), Shape({1, 24}));
}

TEST(Padding, CountsAgainstABudget) {
  const std::vector<int> lengths = RandomLengths(60, 20);
  const Dataset data = Sequences(lengths).BucketByLength(
      {.field = "x", .budget = 50, .pad_to_multiple = 8});
  for (const PlainBatch& batch : Unwrap(TryBatches(data))) {
    EXPECT_EQ(batch.shapes[0][1] % 8, 0);
    EXPECT_LE(batch.shapes[0].elements(), 50);
  }
  EXPECT_TRUE(CheckDataset(data, {.records = PlainSequences(lengths)}));
  EXPECT_THAT(
      Sequences({49})
          .BucketByLength({.field = "x", .budget = 50, .pad_to_multiple = 8})
          .Open(),
      FailsWith("length 49, whose cost in a batch is beyond the budget of 50"));
}

TEST(Padding, WorksInAStream) {
  StreamLoader loader = Unwrap(RangeStream(1)
                                   .Batch(2, {.pad_values = {{"index", -1}},
                                              .masks = {{"index", "real"}}})
                                   .Open());
  const Batch batch = Unwrap(loader.NextEpoch().First());
  EXPECT_THAT(RowOf<int64_t>(batch, "index", 1), ElementsAre(-1));
  EXPECT_THAT(RowOf<bool>(batch, "real", 0), ElementsAre(true));
  EXPECT_THAT(RowOf<bool>(batch, "real", 1), ElementsAre(false));
}

TEST(Padding, RefusesAValueThatTheFieldCannotHold) {
  const auto padded = [](DType dtype, double value) {
    return Sequences({1, 2})
        .Map("x", Cast({.to = dtype}))
        .Batch(2, {.pad_values = {{"x", value}}});
  };
  EXPECT_THAT(padded(DType::kU8, -100).status(),
              FailsWith("cannot hold the pad value -100"));
  EXPECT_THAT(padded(DType::kI8, 128).status(), FailsWith("cannot hold"));
  EXPECT_THAT(padded(DType::kI32, 0.5).status(), FailsWith("cannot hold"));
  EXPECT_THAT(padded(DType::kI64, std::nan("")).status(),
              FailsWith("cannot hold"));
  EXPECT_THAT(padded(DType::kF16, -1e9).status(), FailsWith("cannot hold"));
  EXPECT_TRUE(CheckDataset(
      padded(DType::kF16, -std::numeric_limits<double>::infinity())));
  EXPECT_TRUE(CheckDataset(padded(DType::kF32, std::nan(""))));
  const Dataset data = Sequences({1});
  EXPECT_THAT(data.Batch(1, {.pad_values = {{"y", 1}}}).status(),
              FailsWith("no field \"y\""));
  EXPECT_THAT(data.Batch(1, {.masks = {{"x", "x"}}}).status(),
              FailsWith("a name of its own"));
  EXPECT_THAT(data.Batch(1, {.pad_to_multiple = 0}).status(),
              FailsWith("`pad_to_multiple`"));
}

TEST(Padding, IsPartOfTheState) {
  const Dataset data = Sequences({1, 2});
  const LoaderState state = Unwrap(data.Batch(1).Open()).state();
  EXPECT_THAT(Unwrap(data.Batch(1, {.pad_left = true}).Open()).Resume(state),
              FailsWith("the graph has changed"));
}

std::vector<Shape> PortraitsAndLandscapes() {
  std::vector<Shape> sizes;
  Random random(3);
  for (int i = 0; i < 600; ++i) {
    const int64_t side = 12 + random.Below(19);
    sizes.push_back(i % 2 == 0 ? Shape{30, side} : Shape{side, 30});
  }
  return sizes;
}

TEST(BucketByBothAxes, PadsLessThanByHeightAlone) {
  const Dataset images = Pictures(PortraitsAndLandscapes());
  const Dataset both = images.BucketByLength(
      {.field = "image", .budget = 7200, .both_axes = true});
  for (const PlainBatch& batch : Unwrap(TryBatches(both))) {
    EXPECT_LE(batch.shapes[0].elements(), 2 * 7200);
  }
  EXPECT_LT(
      2 * ReportAfterEpoch(both).padding_values,
      ReportAfterEpoch(images.BucketByLength({.field = "image", .budget = 300}))
          .padding_values);
  for (const int lengths : {0, 2}) {
    EXPECT_TRUE(
        CheckDataset(images.Take(12).BucketByLength({.field = "image",
                                                     .budget = 2000,
                                                     .padded_lengths = lengths,
                                                     .both_axes = true})));
  }
  EXPECT_EQ(ReportAfterEpoch(images.BucketByLength({.field = "image",
                                                    .budget = 7200,
                                                    .trim = true,
                                                    .both_axes = true}))
                .padding_values,
            0);
}

TEST(BucketByBothAxes, RefusesAnAreaBeyondTheBudget) {
  const Dataset images = Pictures({{2, 9}, {9, 2}});
  EXPECT_THAT(
      images.BucketByLength({.field = "image", .budget = 17, .both_axes = true})
          .Open(),
      FailsWith("the extents 2 x 9, beyond the budget of 17"));
  EXPECT_THAT(images
                  .BucketByLength({.field = "image",
                                   .budget = 20,
                                   .padded_lengths = 1,
                                   .both_axes = true})
                  .Open(),
              FailsWith("2 x 9, whose cost in a batch is beyond"));
  EXPECT_THAT(
      Sequences({1})
          .BucketByLength({.field = "x", .budget = 9, .both_axes = true})
          .status(),
      FailsWith("two axes with lengths"));
}

}  // namespace
}  // namespace shapeline::testing
