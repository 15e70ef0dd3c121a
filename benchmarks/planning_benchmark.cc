// What planning costs in time and memory. docs/performance.md has the figures.
#include <benchmark/benchmark.h>
#include <malloc.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <fstream>
#include <string>

#include "shapeline/ops/frame.h"
#include "shapeline/pipeline/sources.h"

namespace {

namespace sl = shapeline;

// "VmRSS:" is the resident memory, and "VmHWM:" its peak.
double StatusBytes(const std::string& name) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != name) {
  }
  double kibibytes = 0;
  status >> kibibytes;
  return 1024 * kibibytes;
}

// The peak of resident memory since its construction, above what was there.
class PeakMemory {
 public:
  PeakMemory() {
    malloc_trim(0);
    std::ofstream("/proc/self/clear_refs") << 5;
    before_ = StatusBytes("VmRSS:");
  }

  double bytes() const { return StatusBytes("VmHWM:") - before_; }

 private:
  double before_;
};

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

double SecondsSince(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
      .count();
}

struct Cost {
  double open_seconds = 0;
  double plan_seconds = 0;
  double peak_bytes = 0;
};

// A plan's time is the least of three epochs'.
Cost CostOf(const sl::Dataset& data) {
  const PeakMemory peak;
  auto start = std::chrono::steady_clock::now();
  const sl::Loader loader = data.Open().value();
  Cost cost = {SecondsSince(start), 1e9};
  for (int64_t epoch = 1; epoch <= 3; ++epoch) {
    start = std::chrono::steady_clock::now();
    benchmark::DoNotOptimize(loader.steps(epoch));
    cost.plan_seconds = std::min(cost.plan_seconds, SecondsSince(start));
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
