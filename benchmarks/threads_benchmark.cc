// How much of loading is serial or under a lock. An op that sleeps needs no
// core, so 64 threads can be tried on a small machine. "speedup" is the time
// that one thread would sleep over the time that passed, and "serial_share" is
// what Amdahl's law makes of that (Karp and Flatt, 1990).
#include <benchmark/benchmark.h>

#include <chrono>
#include <thread>
#include <vector>

#include "benchmarks/passes.h"
#include "shapeline/pipeline/sources.h"
#include "shapeline/pipeline/stream.h"

namespace shapeline::benchmarks {
namespace {

constexpr int kThreads = 64;
constexpr int64_t kRecords = 12800;
constexpr std::chrono::duration<double> kSleep(0.01);
constexpr int64_t kImageBytes = int64_t{224} * 224 * 3;

void Sleep() { std::this_thread::sleep_for(kSleep); }

int64_t SlowIdentity(int64_t index) {
  Sleep();
  return index;
}

void SlowCopy(View<const int32_t, kAny> ids, View<int32_t, kAny> copy) {
  Sleep();
  std::ranges::copy(ids, copy.begin());
}

Dataset Indices(int64_t count = kRecords) {
  return Range(count, {.field = "x"});
}

Dataset Sequences() {
  std::vector<std::vector<int32_t>> all(kRecords);
  Random random(1);
  for (std::vector<int32_t>& ids : all) ids.resize(128 + random.Below(256));
  return FromVector(all, {.field = "x"});
}

Dataset Images() {
  return Indices().Map("x", [](int64_t, View<uint8_t, kImageBytes> image) {
    Sleep();
    std::ranges::fill(image, 1);
  });
}

// Times Open and the epochs. Each epoch needs kRecords / `epochs` sleeps, and
// Open needs `in_open`.
template <typename Graph>
void Load(benchmark::State& state, const Graph& graph, int epochs = 1,
          int64_t in_open = 0) {
  while (state.KeepRunning()) {
    const double seconds = SecondsFor([&] {
      auto loader =
          graph.Open({.threads = kThreads, .index_cache = ""}).value();
      for (int epoch = 0; epoch < epochs; ++epoch) {
        for (const absl::StatusOr<Batch>& batch : loader.NextEpoch()) {
          benchmark::DoNotOptimize(batch.value().rows());
        }
      }
    });
    const double speedup =
        kSleep.count() * static_cast<double>(kRecords + in_open) / seconds;
    state.counters["speedup"] = speedup;
    state.counters["serial_share"] = (kThreads / speedup - 1) / (kThreads - 1);
  }
}

Stream Generated() {
  return FromGenerator({{.name = "x", .dtype = DType::kI64}}, [](Emitter& out) {
    for (Array<int64_t> index({}); index() < kRecords; ++index()) {
      if (!out.Emit({index.tensor()})) break;
    }
    return absl::OkStatus();
  });
}

void Once(benchmark::internal::Benchmark* benchmark) {
  benchmark->Iterations(1)->Unit(benchmark::kSecond);
}

BENCHMARK_CAPTURE(Load, records, Indices().Map("x", SlowIdentity))->Apply(Once);
BENCHMARK_CAPTURE(Load, batch_of_8,
                  Indices().Map("x", SlowIdentity).Shuffle().Batch(8))
    ->Apply(Once);
BENCHMARK_CAPTURE(Load, batch_of_6400,
                  Indices().Map("x", SlowIdentity).Batch(6400))
    ->Apply(Once);
BENCHMARK_CAPTURE(Load, short_epochs,
                  Indices(800).Map("x", SlowIdentity).Batch(32), 16)
    ->Apply(Once);
BENCHMARK_CAPTURE(Load, images_of_64, Images().Batch(64))->Apply(Once);
BENCHMARK_CAPTURE(Load, images_of_1024, Images().Batch(1024))->Apply(Once);
BENCHMARK_CAPTURE(Load, bucket,
                  Sequences()
                      .Map("x", SlowCopy)
                      .BucketByLength({.field = "x", .budget = 4000}))
    ->Apply(Once);
BENCHMARK_CAPTURE(
    Load, pack,
    Sequences().Map("x", SlowCopy).Shuffle().Pack({.length = 2048, .rows = 8}))
    ->Apply(Once);
BENCHMARK_CAPTURE(
    Load, lanes,
    Sequences().Map("x", SlowCopy).Lanes({.rows = 32, .length = 128}))
    ->Apply(Once);
BENCHMARK_CAPTURE(Load, cache,
                  Sequences().Map("x", SlowCopy).Cache().Shuffle().Batch(32))
    ->Apply(Once);
BENCHMARK_CAPTURE(Load, unbatch,
                  Sequences().Map("x", SlowCopy).Unbatch().Batch(64))
    ->Apply(Once);
BENCHMARK_CAPTURE(Load, unbatch_cached,
                  Sequences().Map("x", SlowCopy).Cache().Unbatch().Batch(4096))
    ->Apply(Once);
BENCHMARK_CAPTURE(Load, map_batch,
                  Indices(16 * kRecords)
                      .Batch(16)
                      .MapBatch("x",
                                [](View<const int64_t, kAny> in,
                                   View<int64_t, kAny> out) {
                                  Sleep();
                                  std::ranges::copy(in, out.begin());
                                }))
    ->Apply(Once);
BENCHMARK_CAPTURE(Load, open_measures,
                  Indices()
                      .Map("x",
                           [](int64_t index) {
                             Sleep();
                             return Array<float, kAny>({1 + index % 9});
                           })
                      .BucketByLength({.field = "x", .budget = 100}),
                  1, kRecords)
    ->Apply(Once);
BENCHMARK_CAPTURE(
    Load, open_filters,
    Indices()
        .Filter("x", [](int64_t index) { return SlowIdentity(index) % 2 == 0; })
        .Batch(32))
    ->Apply(Once);
BENCHMARK_CAPTURE(Load, stream, Generated().Map("x", SlowIdentity).Batch(32))
    ->Apply(Once);

}  // namespace
}  // namespace shapeline::benchmarks
