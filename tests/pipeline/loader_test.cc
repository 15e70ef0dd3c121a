#include <atomic>
#include <cstdlib>
#include <latch>
#include <thread>

#include "shapeline/base/cpu_count.h"
#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

// Record i fails to load if `bad` holds i.
Dataset Failing(int count, const std::vector<int64_t>& bad) {
  return FromFunction(count, [bad](int64_t i) -> absl::StatusOr<int64_t> {
    if (std::ranges::count(bad, i) > 0) return absl::DataLossError("damaged");
    return i;
  });
}

TEST(Loader, BindsOnceAndGivesTypedViews) {
  Loader loader = Unwrap(Sequences({2, 1}).Batch(2).Open());
  const auto x = Unwrap(loader.Bind<float, 2, kAny>("x"));
  EXPECT_THAT((loader.Bind<float, kAny, 2>("x")),
              FailsWith("expected f32[any, 2]", "f32[2, length<=2]"));
  EXPECT_THAT((loader.Bind<float, kAny>("y")), FailsWith("no field \"y\""));
  const Batch batch = Unwrap(loader.NextEpoch().First());
  EXPECT_THAT(batch[x], ElementsAre(1, 2, 101, 0));
  EXPECT_THAT(batch.lengths("x"), ElementsAre(2, 1));
  EXPECT_TRUE(batch.lengths("y").empty());
  EXPECT_THAT(batch.tensor("y"), FailsWith("no field"));
}

TEST(Loader, IsOutlivedByItsRangeAndItsBatches) {
  std::vector<Batch> kept;
  for (const absl::StatusOr<Batch>& batch : Range(100).Open()->NextEpoch())
    kept.push_back(Unwrap(batch));
  ASSERT_EQ(kept.size(), 100);
  for (int i = 0; i < 100; ++i)
    EXPECT_EQ(Unwrap(ToPlain(kept[i])).rows, PlainIndices({i}));
}

TEST(Loader, GoesOnWhereARangeWasLeft) {
  Loader loader = Unwrap(Range(4).Open());
  Epoch left = loader.NextEpoch();
  left.Next();
  EXPECT_EQ(loader.steps_left(), 3);
  EXPECT_THAT(NextKeys(loader), ElementsAre("1", "2", "3"));
  EXPECT_THAT(*left.begin(), FailsWith("later NextEpoch"));
  EXPECT_EQ(NextKeys(loader).size(), 4);
}

TEST(Loader, FailsOnABadRecordUnlessItMaySkip) {
  const Dataset data = Failing(7, {1, 2, 3}).Batch(2);
  EXPECT_THAT(TryBatches(data),
              FailsWith("record \"1\"", "damaged", "skip_bad"));
  EXPECT_THAT(TryBatches(data, {.skip_bad = 2}), FailsWith("record \"3\""));
  EXPECT_TRUE(CheckDataset(data, {.records = PlainIndices({0, 4, 5, 6}),
                                  .loader = {.skip_bad = 3},
                                  .exact_plan = false}));
  const Report report = ReportAfterEpoch(data, {.skip_bad = 3});
  EXPECT_EQ(report.skipped.size(), 3);
  EXPECT_EQ(report.filler_rows, 4);
  EXPECT_THAT(TryBatches(Failing(2, {0, 1}), {.skip_bad = 9}),
              FailsWith("every record"));
}

TEST(Loader, GivesRanksEqualStepsWithFiller) {
  const Dataset data =
      Sequences({2, 9, 3, 4})
          .Filter([](std::string_view key) { return key != "1"; })
          .Batch(1);
  Loader second = Unwrap(data.Open({.rank = 1, .ranks = 2}));
  EXPECT_EQ(second.steps(), 2);
  Epoch epoch = second.NextEpoch();
  const Batch real = Unwrap(*epoch.begin());
  EXPECT_EQ(real.step_rows(), 2);
  EXPECT_EQ(real.step_tokens("x"), 5);
  const Batch filler = Unwrap(*epoch.begin());
  EXPECT_THAT(filler.weights(), ElementsAre(0));
  EXPECT_EQ(filler.step_tokens("x"), 4);
  EXPECT_THAT(data.Open({.rank = 2, .ranks = 2}), FailsWith("rank 2"));
}

TEST(Loader, StopsWithinOneRecordWhenDestroyed) {
  std::atomic<int> started = 0;
  std::latch both_busy(2);
  std::latch leaving(1);
  const Dataset slow = FromFunction(100000, [&](int64_t i) {
    if (++started <= 2) both_busy.count_down();
    leaving.wait();
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    return i;
  });
  {
    const Epoch epoch = slow.Batch(1000).Open({.threads = 2})->NextEpoch();
    both_busy.wait();
    leaving.count_down();
  }
  // Room for a descheduled test, and still far from the end of a run of rows.
  EXPECT_LE(started, 20);
}

TEST(Loader, PrefetchesNoMoreThanItsCap) {
  std::atomic<int> loaded = 0;
  const Dataset data =
      FromFunction(50, [&](int64_t, View<uint8_t, 1000>) { ++loaded; });
  int consumed = 0;
  for (const absl::StatusOr<Batch>& batch :
       data.Open({.threads = 4, .prefetch_bytes = 2500})->NextEpoch()) {
    ASSERT_THAT(batch, IsOk());
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    EXPECT_LE(loaded, ++consumed + 2);
  }
  EXPECT_EQ(consumed, 50);
}

TEST(Loader, ReportsTimeByStageAndWaiting) {
  const auto nap = [](int64_t i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    return i;
  };
  const Report report =
      ReportAfterEpoch(Range(10).Map("index", nap, {.name = "nap"}));
  ASSERT_EQ(report.stage_times.size(), 1);
  EXPECT_GE(report.stage_times[0].seconds, 0.02);
  EXPECT_GT(report.waited_seconds, 0);
  EXPECT_THAT(report.ToString(),
              HasSubstr("s: Map(index: nap) at loader_test.cc:"));
}

TEST(Threads, FollowTheTightestCgroupQuota) {
  const TempFolder v2;
  v2.Write("proc/self/cgroup", "0::/job/step\n");
  v2.Write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  EXPECT_EQ(internal::CgroupCpuQuota(v2.path()), std::nullopt);
  v2.Write("sys/fs/cgroup/job/cpu.max", "150000 100000\n");
  v2.Write("sys/fs/cgroup/cpu.max", "6400000 100000\n");
  EXPECT_EQ(internal::CgroupCpuQuota(v2.path()), 2);
  const TempFolder v1;
  v1.Write("proc/self/cgroup", "3:memory:/a\n2:cpu,cpuacct:/docker/abc\n");
  v1.Write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "200000\n");
  v1.Write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(internal::CgroupCpuQuota(v1.path()), 2);
}

TEST(Ranks, ComeFromTheInnermostLauncher) {
  const std::vector<const char*> names = {"SLURM_PROCID",
                                          "SLURM_STEP_NUM_TASKS",
                                          "OMPI_COMM_WORLD_RANK",
                                          "OMPI_COMM_WORLD_SIZE",
                                          "RANK",
                                          "WORLD_SIZE"};
  for (const char* name : names) unsetenv(name);
  EXPECT_EQ(Unwrap(WithRankFromEnvironment({})).ranks, 1);
  for (int i = 0; i < 6; i += 2) {
    setenv(names[i], std::to_string(i + 1).c_str(), 1);
    setenv(names[i + 1], std::to_string(i + 8).c_str(), 1);
    const LoaderOptions options = Unwrap(WithRankFromEnvironment({.seed = 4}));
    EXPECT_THAT((std::array{options.rank, options.ranks,
                            static_cast<int>(options.seed)}),
                ElementsAre(i + 1, i + 8, 4));
  }
  setenv("RANK", "first", 1);
  EXPECT_THAT(WithRankFromEnvironment({}), FailsWith("RANK=\"first\""));
  for (const char* name : names) unsetenv(name);
}

}  // namespace
}  // namespace shapeline::testing
