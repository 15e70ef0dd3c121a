// What planning costs in time and memory. docs/performance.md has the figures.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdint>

#include "benchmarks/passes.h"
#include "benchmarks/peak_memory.h"
#include "shapeline/ops/frame.h"
#include "shapeline/pipeline/sources.h"

namespace {

namespace sl = shapeline;
using sl::benchmarks::PeakMemory;
using sl::benchmarks::SecondsFor;
using sl::benchmarks::StatusBytes;

sl::Dataset Clips(int64_t count, int64_t shortest, int64_t longest) {
  return sl::FromFunction(
      count, [](int64_t, sl::View<float, sl::kAny>) {},
      {.fields = "x", .extents = [=](int64_t i) {
         return sl::Shape{shortest +
                          sl::Random(i).Below(longest - shortest + 1)};
       }});
}

sl::Dataset Bucketed(int64_t count) {
  return Clips(count, 64, 1024)
      .Shuffle()
      .BucketByLength({.field = "x", .budget = 16384});
}

struct Cost {
  double open_seconds = 0;
  double plan_seconds = 0;
  double peak_bytes = 0;
};

// A plan's time is the least of three epochs'.
Cost CostOf(const sl::Dataset& data) {
  const PeakMemory peak;
  absl::StatusOr<sl::Loader> loader;
  Cost cost = {SecondsFor([&] { loader = data.Open(); }), 1e9};
  for (int64_t epoch = 1; epoch <= 3; ++epoch) {
    cost.plan_seconds =
        std::min(cost.plan_seconds, SecondsFor([&] {
                   benchmark::DoNotOptimize(loader.value().steps(epoch));
                 }));
  }
  cost.peak_bytes = peak.bytes();
  return cost;
}

void PlanBucketedEpoch(benchmark::State& state) {
  constexpr int64_t kRecords = 10'000'000;
  while (state.KeepRunning()) {
    const Cost tenth = CostOf(Bucketed(kRecords / 10));
    const Cost whole = CostOf(Bucketed(kRecords));
    state.counters["open_seconds"] = whole.open_seconds;
    state.counters["plan_seconds"] = whole.plan_seconds;
    state.counters["peak_bytes_per_record"] = whole.peak_bytes / kRecords;
    state.counters["time_over_a_tenth"] =
        whole.plan_seconds / tenth.plan_seconds;
    state.counters["memory_over_a_tenth"] = whole.peak_bytes / tenth.peak_bytes;
  }
}
BENCHMARK(PlanBucketedEpoch)->Iterations(1)->Unit(benchmark::kSecond);

void PlanShuffledFrames(benchmark::State& state) {
  constexpr int64_t kFiles = 1'000'000;
  const auto peak_bytes = [](int64_t frames) {
    return CostOf(Clips(kFiles, 400 * frames, 800 * frames)
                      .Cache()  // No window reaches into a function.
                      .Map("x", sl::Frame({.length = 400}))
                      .Unbatch()
                      .Shuffle()
                      .Batch(16))
        .peak_bytes;
  };
  while (state.KeepRunning()) {
    const double few = peak_bytes(10);
    const double many = peak_bytes(10'000);
    state.counters["peak_bytes_per_file"] = many / kFiles;
    state.counters["memory_over_1000x_fewer_frames"] = many / few;
  }
}
BENCHMARK(PlanShuffledFrames)->Iterations(1)->Unit(benchmark::kSecond);

// The share of a batch's values that is padding.
void Padding(benchmark::State& state) {
  const auto padding = [](const sl::Dataset& data) {
    sl::Loader loader = data.Open().value();
    for (const absl::StatusOr<sl::Batch>& batch : loader.NextEpoch()) {
      benchmark::DoNotOptimize(batch.value().rows());
    }
    const sl::Report report = loader.report();
    return static_cast<double>(report.padding_values) /
           static_cast<double>(report.values + report.padding_values);
  };
  while (state.KeepRunning()) {
    const sl::Dataset clips = Clips(20'000, 64, 1024).Shuffle();
    state.counters["batch"] = padding(clips.Batch(32));
    state.counters["budget"] = padding(Bucketed(20'000));
    state.counters["budget_and_8_lengths"] = padding(clips.BucketByLength(
        {.field = "x", .budget = 16384, .padded_lengths = 8}));
  }
}
BENCHMARK(Padding)->Iterations(1)->Unit(benchmark::kSecond);

void LoadHundredEpochs(benchmark::State& state) {
  while (state.KeepRunning()) {
    sl::Loader loader = Bucketed(20'000).Open().value();
    double after_ten = 0;
    for (int epoch = 1; epoch <= 100; ++epoch) {
      for (const absl::StatusOr<sl::Batch>& batch : loader.NextEpoch()) {
        benchmark::DoNotOptimize(batch.value().rows());
      }
      if (epoch == 10) after_ten = StatusBytes("VmRSS:");
    }
    state.counters["resident_bytes"] = StatusBytes("VmRSS:");
    state.counters["resident_over_epoch_10"] =
        StatusBytes("VmRSS:") / after_ten;
  }
}
BENCHMARK(LoadHundredEpochs)->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
