// Open and one epoch, computed, into an empty cache folder, and from a full
// one.
#include <benchmark/benchmark.h>
#include <unistd.h>

#include <filesystem>
#include <string>

#include "benchmarks/passes.h"
#include "benchmarks/workloads.h"
#include "shapeline/io/decode_audio.h"
#include "shapeline/io/list_files.h"
#include "shapeline/ops/kaldi_fbank.h"
#include "shapeline/pipeline/sources.h"

namespace shapeline::benchmarks {
namespace {

enum class Folder : uint8_t { kNone, kCold, kWarm };

Dataset Features() {
  return ListFiles(Corpus() + "/audio/mic1", {.field = "x"})
      .Map("x", DecodeAudio({.rate = 16000}))
      .Map("x", KaldiFbank());
}

// They cost nothing to compute, so this shows the cache's own cost.
Dataset TinyRecords() {
  return Range(1'000'000).Map("index", [](int64_t i) { return 3 * i; },
                              {.version = "1"});
}

void TimeRuns(benchmark::State& state, Dataset (*make)(), Folder use) {
  const std::filesystem::path folder =
      std::filesystem::temp_directory_path() /
      ("shapeline-cache-benchmark-" + std::to_string(getpid()));
  const Dataset data = use == Folder::kNone
                           ? make()
                           : make().Cache({.max_bytes = 0, .folder = folder});
  TimePasses(state, [&] {
    if (use == Folder::kCold) std::filesystem::remove_all(folder);
    Loader loader = OpenOrExit(data.Shuffle().Batch(32));
    return Drain(loader);
  });
  std::filesystem::remove_all(folder);
}

BENCHMARK_CAPTURE(TimeRuns, fbank_computed, Features, Folder::kNone)
    ->Apply(FivePasses);
BENCHMARK_CAPTURE(TimeRuns, fbank_cold, Features, Folder::kCold)
    ->Apply(FivePasses);
BENCHMARK_CAPTURE(TimeRuns, fbank_warm, Features, Folder::kWarm)
    ->Apply(FivePasses);
BENCHMARK_CAPTURE(TimeRuns, tiny_computed, TinyRecords, Folder::kNone)
    ->Apply(FivePasses);
BENCHMARK_CAPTURE(TimeRuns, tiny_cold, TinyRecords, Folder::kCold)
    ->Apply(FivePasses);
BENCHMARK_CAPTURE(TimeRuns, tiny_warm, TinyRecords, Folder::kWarm)
    ->Apply(FivePasses);

}  // namespace
}  // namespace shapeline::benchmarks
