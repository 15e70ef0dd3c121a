// Open on 100,000 short WAV files, which the first run adds to the corpus.
#include <benchmark/benchmark.h>

#include <filesystem>
#include <stdexcept>

#include "benchmarks/passes.h"
#include "benchmarks/workloads.h"
#include "shapeline/io/decode_audio.h"
#include "shapeline/io/list_files.h"
#include "shapeline/io/writers.h"

namespace shapeline::benchmarks {
namespace {

constexpr int kFolders = 100;
constexpr int kFilesInEach = 1000;

Dataset ManyFiles() {
  const std::filesystem::path root = Corpus() + "/many";
  for (int i = 0; i < kFolders; ++i) {
    const std::filesystem::path folder = root / std::to_string(i);
    if (std::filesystem::exists(folder / "0.wav")) continue;
    std::filesystem::create_directories(folder);
    const std::filesystem::path model = folder / "model";
    const absl::Status written = WriteWav(
        model, Array<float, kAny>({100 + i}).tensor(), {.rate = 16000});
    if (!written.ok()) throw std::runtime_error(written.ToString());
    for (int file = 1; file < kFilesInEach; ++file) {
      std::filesystem::copy_file(
          model, folder / (std::to_string(file) + ".wav"),
          std::filesystem::copy_options::overwrite_existing);
    }
    std::filesystem::rename(model, folder / "0.wav");
  }
  return ListFiles(root, {.field = "audio"})
      .Map("audio", DecodeAudio({.rate = 16000}))
      .Shuffle()
      .Batch(16);
}

void TimeOpen(benchmark::State& state, const LoaderOptions& options) {
  const Dataset data = ManyFiles();
  TimePasses(state, [&] {
    benchmark::DoNotOptimize(data.Open(options).value());
    return kFolders * kFilesInEach;
  });
}

void OpenFirst(benchmark::State& state) {
  TimeOpen(state, {.index_cache = ""});
}
BENCHMARK(OpenFirst)->Apply(FivePasses);

void OpenCached(benchmark::State& state) {
  TimeOpen(state, {.index_cache = Corpus() + "/many.cache"});
}
BENCHMARK(OpenCached)->Apply(FivePasses);

void OpenTrusted(benchmark::State& state) {
  const std::string index = Corpus() + "/many.index";
  const absl::Status saved = OpenOrExit(ManyFiles()).SaveIndex(index);
  if (!saved.ok()) return state.SkipWithError(saved.ToString().c_str());
  TimeOpen(state, {.index_cache = "", .trusted_index = index});
}
BENCHMARK(OpenTrusted)->Apply(FivePasses);

}  // namespace
}  // namespace shapeline::benchmarks
