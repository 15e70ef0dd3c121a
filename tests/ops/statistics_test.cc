#include "shapeline/ops/statistics.h"

#include <cmath>

#include "shapeline/ops/frame.h"
#include "shapeline/ops/reshape.h"
#include "shapeline/ops/standardize.h"
#include "tests/ops/op_test_util.h"

namespace shapeline::testing {
namespace {

// f32[steps, 2]: the first feature is 0 to 4 over all records, the second 7.
Dataset TwoFeatures() {
  std::vector<Array<float, kAny, 2>> records;
  float next = 0;
  for (const int64_t steps : {1, 0, 4}) {
    auto& record = records.emplace_back(Shape{steps, 2});
    for (int i = 0; i < steps; ++i) {
      record(i, 0) = next++;
      record(i, 1) = 7;
    }
  }
  return FromVector(records, {.field = "x"});
}

TEST(FitStatistics, CountsEachStepOnceOnEveryRank) {
  const Statistics fitted = Unwrap(FitStatistics(TwoFeatures(), "x"));
  EXPECT_THAT(fitted.mean, Near({2, 7}, 1e-12));
  EXPECT_THAT(fitted.stddev, Near({std::sqrt(2), 0}, 1e-12));
  EXPECT_EQ(fitted.count, 5);
  EXPECT_EQ(
      Unwrap(FitStatistics(TwoFeatures(), "x",
                           {.loader = {.threads = 3, .rank = 1, .ranks = 2}})),
      fitted);
}

TEST(FitStatistics, KeepsAQuietSignalOnAnOffset) {
  const Statistics fitted = Unwrap(FitStatistics(
      Clip({1e7F - 1, 1e7F + 1}).Repeat(500), "x", {.per_feature = false}));
  EXPECT_THAT(fitted.stddev, Near({1}, 1e-9));
}

TEST(FitStatistics, LeavesOutPaddingAndSkippedRecords) {
  const Dataset frames = Sequences({3})
                             .Map("x", Frame({.length = 2, .tail = Tail::kPad}))
                             .Unbatch();
  EXPECT_THAT(Unwrap(FitStatistics(frames, "x", {.per_feature = false})).mean,
              Near({2}, 1e-12));
  const Dataset flawed = Range(3).Map("index", [](int64_t i) {
    return i == 0 ? throw std::runtime_error("bad") : static_cast<float>(i);
  });
  EXPECT_THAT(
      Unwrap(FitStatistics(flawed, "index", {.loader = {.skip_bad = 1}})).mean,
      Near({1.5}, 1e-12));
}

TEST(FitStatistics, RefusesWhatHasNone) {
  const FitStatisticsOptions all = {.per_feature = false};
  EXPECT_THAT(FitStatistics(Sequences({1, 2}), "x"),
              FailsWith("statistics_test.cc", "`per_feature`"));
  EXPECT_THAT(FitStatistics(Sequences({0, 0}), "x", all),
              FailsWith("no values"));
  EXPECT_THAT(FitStatistics(Clip({1, NAN}), "x", all),
              FailsWith("record \"0\"", "NaN"));
  EXPECT_THAT(FitStatistics(TwoFeatures().Batch(2), "x"), FailsWith("batched"));
  EXPECT_THAT(FitStatistics(Range(2), "index"), FailsWith("Cast"));
}

TEST(Standardize, ScalesEachFeatureAndCentresAConstantOne) {
  const Dataset data =
      TwoFeatures().Map("x", Standardize({.mean = {2, 6}, .stddev = {4, 0}}));
  EXPECT_THAT(ReadRows(data)[2].fields[0].numbers,
              ElementsAre(-0.25, 1, 0, 1, 0.25, 1, 0.5, 1));
  EXPECT_TRUE(CheckDataset(data.Batch(2)));
  const Dataset grids =
      Grids({{300, 3}, {5, 3}}).Map("x", Reshape({.keep = 1, .shape = {3}}));
  const Statistics after = Unwrap(FitStatistics(
      grids.Map("x", Standardize(Unwrap(FitStatistics(grids, "x")))), "x"));
  EXPECT_THAT(after.mean, Near({0, 0, 0}, 1e-6));
  EXPECT_THAT(after.stddev, Near({1, 1, 1}, 1e-6));
}

TEST(Standardize, RefusesOtherStatistics) {
  const auto with = [](const Statistics& statistics) {
    return TwoFeatures().Map("x", Standardize(statistics));
  };
  EXPECT_THAT(with({{0, 0, 0}, {1, 1, 1}}), FailsWith("last axis of 3"));
  EXPECT_THAT(with({{0, 0}, {1}}), FailsWith("2 and 1"));
  EXPECT_THAT(with({{0, 0}, {1, -1}}), FailsWith("feature 1"));
  const LoaderState state = Unwrap(with({{0}, {1}}).Open()).state();
  EXPECT_THAT(Unwrap(with({{0}, {1}, 9}).Open()).Resume(state), IsOk());
  EXPECT_THAT(Unwrap(with({{0}, {2}}).Open()).Resume(state), Not(IsOk()));
}

TEST(StatisticsFile, GivesBackTheSameBits) {
  const TempFolder folder;
  const Statistics statistics = {
      {0.1, -1e-300}, {1.0 / 3, 0}, int64_t{1} << 40};
  ASSERT_THAT(SaveStatistics(folder / "s.json", statistics), IsOk());
  EXPECT_EQ(Unwrap(LoadStatistics(folder / "s.json")), statistics);
  EXPECT_THAT(SaveStatistics(folder / "s.json", {{NAN}, {1}}),
              FailsWith("s.json", "finite"));
}

TEST(StatisticsFile, NamesTheFileAndTheCause) {
  const TempFolder folder;
  const auto load = [&](const std::string& text) {
    return LoadStatistics(folder.Write("s.json", text));
  };
  EXPECT_THAT(load("\357\273\277{\"shapeline_statistics\": 1,\r\n\"count\": 0, "
                   "\"mean\": [1], \"stddev\": [2]}\r\n"),
              IsOk());
  EXPECT_THAT(load(R"({"shapeline_statistics": 2})"),
              FailsWith("s.json", "version 2"));
  EXPECT_THAT(load(R"({"shapeline_statistics": 1, "count": 0, "mean": [1]})"),
              FailsWith("s.json", "stddev"));
  EXPECT_THAT(load("{\n\"mean\": [1,"), FailsWith("s.json", "line 2"));
  EXPECT_THAT(LoadStatistics(folder / "none.json"), FailsWith("none.json"));
}

}  // namespace
}  // namespace shapeline::testing
