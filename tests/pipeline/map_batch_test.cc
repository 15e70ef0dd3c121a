#include <atomic>
#include <set>

#include "shapeline/ops/cast.h"
#include "tests/pipeline/batch_test_util.h"

namespace shapeline::testing {
namespace {

using Matrix = View<const float, kAny, kAny>;

void AddOne(Matrix in, View<float, kAny, kAny> out) {
  std::ranges::transform(in, out.begin(), [](float x) { return x + 1; });
}

void Mixup(Matrix in, View<float, kAny, kAny> out, Random& random) {
  const auto share = static_cast<float>(random.Uniform());
  const int64_t rows = in.shape()[0];
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t i = 0; i < in.shape()[1]; ++i) {
      out(row, i) = share * in(row, i) + (1 - share) * in((row + 1) % rows, i);
    }
  }
}

TEST(MapBatch, KeepsLengthsAndPadding) {
  const Batch batch = FirstBatch(Sequences({1, 2})
                                     .Batch(3, {.pad_values = {{"x", -5}}})
                                     .MapBatch("x", AddOne));
  ASSERT_EQ(batch.spec().fields.size(), 1);
  EXPECT_THAT(RowOf<float>(batch, "x", 0), ElementsAre(2, -5));
  EXPECT_THAT(RowOf<float>(batch, "x", 1), ElementsAre(102, 103));
  EXPECT_THAT(RowOf<float>(batch, "x", 2), Each(-5));
  EXPECT_THAT(batch.lengths("x"), ElementsAre(1, 2, 1));
}

TEST(MapBatch, SeesFillerAsACopyOfARealRow) {
  const Batch batch = FirstBatch(Sequences({2})
                                     .Batch(2, {.pad_values = {{"x", -100}}})
                                     .MapBatch("x", Mixup));
  EXPECT_THAT(RowOf<float>(batch, "x", 0),
              ElementsAre(::testing::FloatEq(1), ::testing::FloatEq(2)));
}

TEST(MapBatch, DrawsForEachBatchAndEpochWhateverTheRanks) {
  const Dataset data = Sequences(RandomLengths(20, 6));
  EXPECT_TRUE(CheckDataset(data.Shuffle().Batch(3).MapBatch("x", Mixup)));
  EXPECT_TRUE(CheckDataset(data.BucketByLength({.field = "x", .budget = 12})
                               .MapBatch("x", Mixup)
                               .Take(4)));
  Loader loader = Unwrap(
      Range(4)
          .Batch(1)
          .MapBatch("index",
                    [](View<const int64_t, kAny>, View<int64_t, kAny> out,
                       Random& random) { out(0) = random.Below(1 << 30); })
          .Open());
  std::set<double> draws;
  for (int epoch = 0; epoch < 2; ++epoch) {
    for (const PlainRecord& row : RowsOf(NextBatches(loader)))
      draws.insert(row.fields[0].numbers[0]);
  }
  EXPECT_EQ(draws.size(), 8);
}

TEST(MapBatch, ChainsWithSelectRenameAndOps) {
  const auto calls = std::make_shared<std::atomic<int>>();
  const Dataset data =
      Zip({Sequences({1, 2}), Range(2)})
          .Batch(2)
          .MapBatch("x", AddOne, {.into = "y"})
          .MapBatch("x", [calls](Matrix, View<float, kAny, kAny>) { ++*calls; },
                    {.into = "unused"})
          .Rename("y", "z")
          .MapBatch("z", AddOne)
          .MapBatch("z", Cast({.to = DType::kI32}))
          .Select({"z", "index"});
  const Batch batch = FirstBatch(data);
  EXPECT_THAT(RowOf<int32_t>(batch, "z", 0), ElementsAre(3, 0));
  EXPECT_THAT(RowOf<int64_t>(batch, "index", 1), ElementsAre(1));
  EXPECT_THAT(batch.tensor("x"), FailsWith("no field \"x\""));
  EXPECT_TRUE(CheckDataset(data));
  EXPECT_EQ(*calls, 0);
}

TEST(MapBatch, MakesAnAttentionMaskOfPackedRows) {
  struct SameSegment : Op {
    std::string Describe() const override { return "SameSegment"; }
    absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
        absl::Span<const FieldSpec> inputs) const override {
      const std::vector<Axis>& axes = inputs[0].axes;
      return std::vector<FieldSpec>{
          {.dtype = DType::kBool, .axes = {axes[0], axes[1], axes[1]}}};
    }
    std::unique_ptr<Kernel> MakeKernel(
        absl::Span<const FieldSpec>) const override {
      return Kernel::From([](KernelCall& call) {
        const auto in = call.input(0).As<int32_t, 1, 3>();
        const auto out = call.output(0).As<bool, 1, 3, 3>();
        for (int i = 0; i < 9; ++i)
          out(0, i / 3, i % 3) = in(0, i / 3) == in(0, i % 3);
        return absl::OkStatus();
      });
    }
  };
  const Dataset data =
      Sequences({1, 1})
          .Pack({.length = 3, .rows = 1})
          .MapBatch("segments", std::make_shared<SameSegment>(),
                    {.into = "mask"});
  EXPECT_THAT(RowOf<bool>(FirstBatch(data), "mask", 0),
              ElementsAre(1, 0, 0, 0, 1, 0, 0, 0, 0));
  EXPECT_TRUE(CheckDataset(data));
}

TEST(MapBatch, NamesItsStageAndBatchInAnErrorThatIsNeverSkipped) {
  const Dataset data = Sequences({1, 2}).Batch(1).MapBatch(
      "x", [](Matrix in, View<float, kAny, kAny>) {
        return in.size() == 2 ? absl::DataLossError("too long")
                              : absl::OkStatus();
      });
  EXPECT_THAT(TryBatches(data, {.skip_bad = 9}),
              FailsWith("MapBatch(x: function) at map_batch_test.cc",
                        "batch 1 of epoch 0", "too long"));
}

TEST(MapBatch, RefusesWhatWouldBreakThePlan) {
  const Dataset data = Sequences({2, 4});
  EXPECT_THAT(data.MapBatch("x", AddOne).status(), FailsWith("not batched"));
  EXPECT_THAT(
      data.Lanes({.rows = 1, .length = 2}).MapBatch("x", AddOne).status(),
      FailsWith("after Lanes"));
  EXPECT_THAT(data.Batch(2).MapBatch("x", [](Matrix) { return 1; }).status(),
              FailsWith("the batch's rows first"));
  EXPECT_THAT(
      data.Batch(2)
          .MapBatch("x", [](Matrix) { return Array<float, 2, kAny>({2, 1}); })
          .status(),
      FailsWith("its lengths are unknown"));
}

TEST(Map, ShowsItsNameAndKeepsItsState) {
  const auto cast = [](const std::string& name) {
    return Range(2).Map("index", Cast({.to = DType::kF32}), {.name = name});
  };
  Loader loader = Unwrap(cast("to float").Open());
  EXPECT_THAT(loader.report().stage_times[0].stage,
              HasSubstr("Map \"to float\"(index: Cast"));
  EXPECT_TRUE(loader.Resume(Unwrap(cast("").Open()).state()).ok());
}

}  // namespace
}  // namespace shapeline::testing
