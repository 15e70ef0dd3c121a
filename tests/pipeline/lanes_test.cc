#include <map>

#include "shapeline/ops/frame.h"
#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

TEST(Splice, LaysRecordsEndToEnd) {
  const Dataset data = Sequences({2, 0, 3}).Splice();
  EXPECT_TRUE(CheckDataset(data));
  EXPECT_THAT(ReadRows(data)[0].fields[0].numbers,
              ElementsAre(1, 2, 201, 202, 203));
  const Records frames =
      ReadRows(data.Map("x", Frame({.length = 3, .hop = 1})).Unbatch());
  ASSERT_EQ(frames.size(), 3);
  EXPECT_THAT(frames[1].fields[0].numbers, ElementsAre(2, 201, 202));
}

TEST(Splice, FollowsEachEpochsOrder) {
  const Dataset data = Sequences({2, 1, 3, 2, 2, 1}).Shuffle().Splice();
  EXPECT_TRUE(CheckDataset(data.Lanes({.rows = 2, .length = 2})));
  Loader loader = Unwrap(data.Open());
  const std::vector<double> first =
      RowsOf(NextBatches(loader))[0].fields[0].numbers;
  const std::vector<double> second =
      RowsOf(NextBatches(loader))[0].fields[0].numbers;
  EXPECT_NE(first, second);
  EXPECT_THAT(first, UnorderedElementsAreArray(second));
  EXPECT_THAT(data.Cache(), FailsWith("random"));
}

TEST(Splice, RefusesWhatWouldSlip) {
  EXPECT_THAT(
      Zip({Sequences({2, 1}, "a").Splice(), Sequences({1, 2}, "b").Splice()})
          .Open(),
      FailsWith("out of step"));
  EXPECT_THAT(
      Zip({Sequences({2, 1}, "a").Splice(), Sequences({2, 1}, "b").Splice()})
          .Open(),
      IsOk());
  EXPECT_THAT(Range(3).Splice(), FailsWith("no axis"));
  EXPECT_THAT(Sequences({1, 2}).Shuffle().Take(1).Splice(),
              FailsWith("no one length"));
}

TEST(Lanes, ContinueEachRowAndCountTheTails) {
  const Dataset data =
      Sequences({16}).Shuffle().Lanes({.rows = 2, .length = 3});
  EXPECT_EQ(data.spec().row_order, RowOrder::kContinuing);
  EXPECT_THAT(data.spec().ToString(), HasSubstr("f32[2, 3]"));
  const std::vector<PlainBatch> batches = Unwrap(TryBatches(data));
  ASSERT_EQ(batches.size(), 2);
  EXPECT_THAT(batches[0].rows[0].fields[0].numbers, ElementsAre(1, 2, 3));
  EXPECT_THAT(batches[1].rows[0].fields[0].numbers, ElementsAre(4, 5, 6));
  EXPECT_THAT(batches[0].rows[1].fields[0].numbers, ElementsAre(7, 8, 9));
  EXPECT_THAT(batches[1].rows[1].fields[0].numbers, ElementsAre(10, 11, 12));
  EXPECT_THAT(batches[0].resets, ElementsAre(1, 1));
  EXPECT_THAT(batches[1].resets, ElementsAre(0, 0));
  const Report report = ReportAfterEpoch(data);
  EXPECT_EQ(report.Total("steps dropped from tails"), 1);
  EXPECT_EQ(report.Total("windows dropped from the ends of lanes"), 1);
}

TEST(Lanes, ContinueOnEveryRankAlsoAfterResumingOnMore) {
  const Dataset data =
      Sequences({9, 20, 4, 31, 7, 12})
          .Shuffle()
          .Lanes({.rows = 5, .length = 3, .fields = "x", .keep_tails = true});
  EXPECT_TRUE(CheckDataset(data));
  std::map<int64_t, double> last;  // By lane.
  int64_t values = 0;
  int continued = 0;
  LoaderState state = Unwrap(data.Open()).state();
  for (int step = 0; state.epoch == 0; ++step) {
    const int ranks = step < 2 ? 2 : 3;
    const LoaderState before = state;
    for (int rank = 0; rank < ranks; ++rank) {
      Loader loader = Unwrap(data.Open({.rank = rank, .ranks = ranks}));
      ASSERT_THAT(loader.Resume(before), IsOk());
      const Batch batch = Unwrap(loader.NextEpoch().First());
      const PlainBatch plain = Unwrap(ToPlain(batch));
      for (size_t row = 0; row < plain.rows.size(); ++row) {
        const std::vector<double>& window = plain.rows[row].fields[0].numbers;
        double& previous = last[batch.first_lane() + static_cast<int64_t>(row)];
        EXPECT_EQ(plain.resets[row] == 0,
                  step > 0 && window[0] == previous + 1);
        continued += plain.resets[row] == 0 ? 1 : 0;
        previous = window.back();
        values += std::ssize(window);
      }
      state = batch.state();
    }
  }
  EXPECT_EQ(values, 83);
  EXPECT_GT(continued, 15);
}

}  // namespace
}  // namespace shapeline::testing
