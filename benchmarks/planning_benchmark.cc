// What planning costs in time and memory. docs/performance.md has the figures.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <vector>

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

// The least of three.
double SecondsToOpen(const sl::Dataset& data) {
  double least = 1e9;
  for (int run = 0; run < 3; ++run) {
    least = std::min(
        least, SecondsFor([&] { benchmark::DoNotOptimize(data.Open().ok()); }));
  }
  return least;
}

// Opens 100,000 records after 5, 10, 20 and 40 stages.
template <typename AddStage>
void TimeChains(benchmark::State& state, const AddStage& add) {
  while (state.KeepRunning()) {
    sl::Dataset data = Clips(100'000, 64, 1024).Shuffle();
    for (int stages = 1; stages <= 40; ++stages) {
      data = add(data, stages);
      if (stages % 5 != 0 || !std::has_single_bit(stages / 5U)) continue;
      state.counters["seconds_for_" + std::to_string(stages)] =
          SecondsToOpen(data);
    }
    state.counters["40_over_10"] =
        state.counters["seconds_for_40"] / state.counters["seconds_for_10"];
  }
}

void OpenMaps(benchmark::State& state) {
  TimeChains(state, [](const sl::Dataset& data, int) {
    return data.Map(
        "x", [](sl::View<const float, sl::kAny>, sl::View<float, sl::kAny>) {});
  });
}
BENCHMARK(OpenMaps)->Iterations(1)->Unit(benchmark::kSecond);

void OpenFilters(benchmark::State& state) {
  TimeChains(state, [](const sl::Dataset& data, int stage) {
    return data.Filter(
        "x", [stage](const sl::Shape& x) { return x[0] != 64 + stage; });
  });
}
BENCHMARK(OpenFilters)->Iterations(1)->Unit(benchmark::kSecond);

void OpenConcats(benchmark::State& state) {
  std::vector<sl::Dataset> parts = {Clips(200, 64, 1024)};
  sl::Dataset nested = parts.front();
  for (int i = 0; i < 500; ++i) {
    nested = sl::Concat({nested, parts.emplace_back(Clips(200, 64, 1024))});
  }
  const sl::BucketOptions buckets = {.field = "x", .budget = 16384};
  while (state.KeepRunning()) {
    const double seconds = SecondsToOpen(nested.BucketByLength(buckets));
    state.counters["seconds"] = seconds;
    state.counters["over_flat"] =
        seconds / SecondsToOpen(sl::Concat(parts).BucketByLength(buckets));
  }
}
BENCHMARK(OpenConcats)->Iterations(1)->Unit(benchmark::kSecond);

void OpenJoinWithoutMatches(benchmark::State& state) {
  constexpr int64_t kKeys = 1'000'000;
  const auto cost = [](int64_t first_key) {
    const PeakMemory peak;
    const double seconds = SecondsToOpen(sl::Join(
        {sl::Range(kKeys),
         sl::Range(first_key + kKeys, {.field = "y"}).Skip(first_key)}));
    return Cost{.open_seconds = seconds, .peak_bytes = peak.bytes()};
  };
  while (state.KeepRunning()) {
    const Cost matched = cost(0);
    const Cost unmatched = cost(kKeys);
    state.counters["seconds"] = unmatched.open_seconds;
    state.counters["time_over_matched"] =
        unmatched.open_seconds / matched.open_seconds;
    state.counters["memory_over_matched"] =
        unmatched.peak_bytes / matched.peak_bytes;
  }
}
BENCHMARK(OpenJoinWithoutMatches)->Iterations(1)->Unit(benchmark::kSecond);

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
