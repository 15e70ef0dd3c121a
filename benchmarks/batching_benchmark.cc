// How full packed rows are, how even the ranks' work is, and what both cost.
// docs/performance.md has the figures. $WIKIPEDIA_LENGTHS names a CSV file of
// `length,count` rows, with a header, for PackHistogram.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "benchmarks/passes.h"
#include "benchmarks/peak_memory.h"
#include "shapeline/pipeline/sources.h"

namespace shapeline::benchmarks {
namespace {

// Records that are planned and never read. `lengths` must outlive it.
Dataset OfLengths(const std::vector<int32_t>& lengths) {
  return FromFunction(std::ssize(lengths), [](int64_t, View<int32_t, kAny>) {},
                      {.fields = "x", .extents = [&lengths](int64_t i) {
                         return Shape{lengths[i]};
                       }});
}

std::vector<int32_t> LogNormal(int64_t count, double longest) {
  std::vector<int32_t> lengths(count);
  Random random(0);
  for (int32_t& length : lengths) {
    length = static_cast<int32_t>(
        std::clamp(std::round(std::exp(5.5 + random.Normal())), 1.0, longest));
  }
  return lengths;
}

// Of all rows, filler included.
double Fill(const Loader& loader, int64_t epoch) {
  int64_t used = 0;
  for (int64_t step = 0; step < loader.steps(epoch); ++step) {
    used += loader.Plan(epoch, step).value().step_tokens("x");
  }
  return static_cast<double>(used) /
         static_cast<double>(loader.steps(epoch) *
                             loader.Plan(epoch, 0)->shape("x")->elements());
}

void PackHistogram(benchmark::State& state) {
  const char* const path = std::getenv("WIKIPEDIA_LENGTHS");
  std::ifstream file(path != nullptr ? path : "");
  std::string header;
  if (!std::getline(file, header))
    return state.SkipWithError("set WIKIPEDIA_LENGTHS");
  std::vector<int32_t> lengths;
  char comma = 0;
  for (int32_t length = 0, count = 0; file >> length >> comma >> count;) {
    lengths.insert(lengths.end(), count, length);
  }
  while (state.KeepRunning()) {
    const PeakMemory peak;
    absl::StatusOr<Loader> loader;
    state.counters["open_seconds"] = SecondsFor([&] {
      loader = OfLengths(lengths).Pack({.length = 512, .rows = 256}).Open();
    });
    state.counters["plan_seconds"] =
        SecondsFor([&] { benchmark::DoNotOptimize(loader.value().steps(1)); });
    state.counters["records"] = static_cast<double>(lengths.size());
    state.counters["peak_bytes_per_record"] =
        peak.bytes() / state.counters["records"];
    state.counters["percent_full"] = 100 * Fill(*loader, 1);
  }
}
BENCHMARK(PackHistogram)->Iterations(1)->Unit(benchmark::kSecond);

std::set<std::pair<std::string, std::string>> PairsInRows(const Loader& loader,
                                                          int64_t epoch) {
  std::set<std::pair<std::string, std::string>> pairs;
  for (int64_t step = 0; step < loader.steps(epoch); ++step) {
    const BatchLayout plan = loader.Plan(epoch, step).value();
    for (int64_t row = 0; row < plan.rows(); ++row) {
      const std::vector<Segment> segments = plan.segments(row);
      for (const Segment& a : segments) {
        for (const Segment& b : segments) {
          if (a.key < b.key) pairs.emplace(a.key, b.key);
        }
      }
    }
  }
  return pairs;
}

void PackedText(benchmark::State& state) {
  std::vector<std::vector<int32_t>> documents;
  for (const int32_t length : LogNormal(20'000, 1e6))
    documents.emplace_back(length, length);
  Loader loader =
      FromVector(documents, {.field = "x"})
          .Pack({.length = 2048, .rows = 8, .overlong = Overlong::kSplit})
          .Open()
          .value();
  TimePasses(state, [&] {
    int64_t tokens = 0;
    for (const absl::StatusOr<Batch>& batch : loader.NextEpoch())
      tokens += batch.value().step_tokens("x");
    return tokens;
  });
  state.counters["percent_full"] = 100 * Fill(loader, 0);
  const auto first = PairsInRows(loader, 0);
  const auto second = PairsInRows(loader, 1);
  state.counters["percent_of_pairs_repeated"] =
      100 *
      static_cast<double>(std::ranges::count_if(
          first, [&](const auto& pair) { return second.contains(pair); })) /
      static_cast<double>(first.size());
}
BENCHMARK(PackedText)->Apply(FivePasses);

// The slowest rank's work over the mean, at a cost of rows x length squared.
double Imbalance(const Dataset& data, int64_t ranks) {
  const Loader loader = data.Open().value();
  double slowest = 0;
  double all = 0;
  for (int64_t first = 0; first < loader.steps(); first += ranks) {
    double most = 0;
    for (int64_t i = first; i < std::min(first + ranks, loader.steps()); ++i) {
      const Shape shape = loader.Plan(0, i).value().shape("x").value();
      const auto cost = static_cast<double>(shape.elements() * shape[1]);
      most = std::max(most, cost);
      all += cost;
    }
    slowest += most;
  }
  return slowest * static_cast<double>(ranks) / all;
}

void SlowestOf64Ranks(benchmark::State& state) {
  const std::vector<int32_t> lengths = LogNormal(1'000'000, 8192);
  const Dataset data = OfLengths(lengths);
  while (state.KeepRunning()) {
    BucketOptions options = {.field = "x", .budget = 16384};
    state.counters["plain"] = Imbalance(data.BucketByLength(options), 64);
    options.balanced_ranks = 64;
    state.counters["balanced"] = Imbalance(data.BucketByLength(options), 64);
    options.budget = 32768;
    options.quadratic_length = 4096;
    state.counters["balanced_quadratic"] =
        Imbalance(data.BucketByLength(options), 64);
    state.counters["balanced_quadratic_shard_local"] = Imbalance(
        data.Shuffle({.window = 20'000, .streams = 8}).BucketByLength(options),
        64);
    options.balanced_ranks = 0;
    state.counters["quadratic"] = Imbalance(data.BucketByLength(options), 64);
  }
}
BENCHMARK(SlowestOf64Ranks)->Iterations(1)->Unit(benchmark::kSecond);

// The least of five epochs' first 200 steps, without the epoch's plan.
double SecondsPerStep(const Dataset& data, int ranks, bool totals) {
  constexpr int kSteps = 200;
  Loader loader = data.Open({.ranks = ranks}).value();
  const LoaderState start = loader.state();
  double least = 1e9;
  for (int pass = 0; pass < 5; ++pass) {
    loader.Resume(start).IgnoreError();
    least = std::min(
        least, SecondsFor([&] {
          Epoch epoch = loader.NextEpoch();
          for (int step = 0; step < kSteps; ++step) {
            const Batch batch =
                epoch.Next()
                    .value_or(absl::OutOfRangeError("too few steps"))
                    .value();
            benchmark::DoNotOptimize(totals ? batch.step_rows() : batch.rows());
          }
        }));
  }
  return least / kSteps;
}

void StepAmong1024Ranks(benchmark::State& state) {
  const std::vector<int32_t> lengths = LogNormal(4'000'000, 4096);
  const Dataset data =
      OfLengths(lengths).BucketByLength({.field = "x", .budget = 4096});
  while (state.KeepRunning()) {
    const double alone = SecondsPerStep(data, 1, false);
    state.counters["seconds_alone"] = alone;
    state.counters["over_alone"] = SecondsPerStep(data, 1024, false) / alone;
    state.counters["with_totals_over_alone"] =
        SecondsPerStep(data, 1024, true) / alone;
  }
}
BENCHMARK(StepAmong1024Ranks)->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace shapeline::benchmarks
