// Shards on disk and behind a slow server on loopback. docs/performance.md
// describes the counters.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "benchmarks/passes.h"
#include "benchmarks/peak_memory.h"
#include "benchmarks/workloads.h"
#include "shapeline/shapeline.h"
#include "tests/storage/test_server.h"

namespace shapeline::benchmarks {
namespace {

namespace fs = std::filesystem;

constexpr int kShards = 6;

Dataset Samples(const std::string& shards) {
  return ReadShards(shards,
                    {.fields = {{"audio", {"flac", "wav"}}, {"text", {"txt"}}}})
      .Map("audio", DecodeAudio({.rate = 16000}))
      .Map("text", ReadText());
}

Dataset LooseSamples(const std::string& folder) {
  return Zip({ListFiles(folder + "/*.flac", {.field = "audio"})
                  .Map("audio", DecodeAudio({.rate = 16000})),
              ListFiles(folder + "/*.txt", {.field = "text"})
                  .Map("text", ReadText())});
}

Dataset MelBuckets(const Dataset& samples, const ShuffleOptions& order = {}) {
  return samples.Map("audio", LogMel({.bins = 80}))
      .Shuffle(order)
      .BucketByLength({.field = "audio", .budget = 12000});
}

std::string IndexedShards(const std::string& below = "/shards") {
  const std::string folder = Corpus() + below;
  WriteShardIndex(folder + "/*.tar").value();
  return folder;
}

// A folder of `count` shards, which are links to those of `models` in turn.
std::string Copies(const std::string& name, const std::string& models,
                   int model_count, int count) {
  const fs::path folder = Corpus() + "/shards.copies/" + name;
  fs::remove_all(folder);
  fs::create_directories(folder);
  for (int i = 0; i < count; ++i) {
    for (const std::string extension : {".tar", ".tar.slindex"}) {
      fs::create_hard_link(
          fs::path(models) / (std::to_string(i % model_count) + extension),
          folder / (std::to_string(i) + extension));
    }
  }
  return folder;
}

std::string ShardsOn(const testing::TestServer& server, int count) {
  return server.Url("") + "{0.." + std::to_string(count - 1) + "}.tar";
}

// Epochs follow each other with no pause, in which read-ahead could gain.
double FramesPerSecond(const Dataset& data) {
  Loader loader = OpenOrExit(data);
  Drain(loader);
  int64_t frames = 0;
  const double seconds = SecondsFor([&] {
    for (int epoch = 0; epoch < 5; ++epoch) frames += Drain(loader, "audio");
  });
  return static_cast<double>(frames) / seconds;
}

void TarSpeech(benchmark::State& state) {
  const std::string shards = IndexedShards();
  const testing::TestServer server(shards,
                                   {.latency = std::chrono::milliseconds(50)});
  std::map<std::string, std::vector<double>> rounds;
  while (state.KeepRunning()) {
    const double loose =
        FramesPerSecond(MelBuckets(LooseSamples(shards + "/loose")));
    const double tar = FramesPerSecond(MelBuckets(Samples(shards + "/*.tar")));
    const double remote =
        FramesPerSecond(MelBuckets(Samples(ShardsOn(server, kShards))));
    rounds["per_second"].push_back(tar);
    rounds["tar_over_loose"].push_back(tar / loose);
    rounds["remote_over_tar"].push_back(remote / tar);
  }
  for (auto& [name, values] : rounds) {
    std::ranges::sort(values);
    state.counters[name] = values[values.size() / 2];
  }
}
BENCHMARK(TarSpeech)->Iterations(5)->Unit(benchmark::kSecond);

void ShardSamples(benchmark::State& state) {
  Loader loader = OpenOrExit(Samples(IndexedShards() + "/*.tar").Shuffle());
  TimePasses(state, [&] { return Drain(loader); });
}
BENCHMARK(ShardSamples)->Apply(FivePasses);

// The argument is the window of the shuffle.
void FourRanks(benchmark::State& state) {
  constexpr int kCopies = 64 * kShards;
  const std::string folder = Copies("ranks", IndexedShards(), kShards, kCopies);
  double needed = 0;
  for (const fs::path& member :
       fs::directory_iterator(Corpus() + "/shards/loose")) {
    needed += static_cast<double>(fs::file_size(member)) * kCopies / kShards;
  }
  const testing::TestServer server(folder);
  const Dataset data =
      MelBuckets(Samples(ShardsOn(server, kCopies)), {.window = state.range()});
  double in_open = 0;
  while (state.KeepRunning()) {
    for (int rank = 0; rank < 4; ++rank) {
      Loader loader =
          data.Open({.rank = rank, .ranks = 4, .index_cache = ""}).value();
      in_open += static_cast<double>(loader.report().storage.requests);
      Drain(loader);
    }
  }
  const auto bytes = static_cast<double>(server.counts().bytes);
  state.counters["fetched_over_needed"] = bytes / needed;
  state.counters["request_mib"] =
      bytes / (static_cast<double>(server.counts().requests) - in_open) /
      (1 << 20);
  state.counters["open_requests_a_shard"] = in_open / 4 / kCopies;
}
BENCHMARK(FourRanks)->Arg(0)->Arg(2000)->Iterations(1)->Unit(
    benchmark::kSecond);

constexpr int kRecordsInShard = 10'000;

// The argument is the number of shards.
void OpenShards(benchmark::State& state) {
  const auto shards = static_cast<int>(state.range());
  const Dataset data =
      Samples(Copies("open", IndexedShards("/shards/tiny"), 1, shards))
          .Shuffle()
          .BucketByLength({.field = "audio", .budget = 20000});
  while (state.KeepRunning()) {
    const PeakMemory memory;
    std::optional<Loader> loader;
    state.SetIterationTime(SecondsFor([&] { loader = OpenOrExit(data); }));
    state.counters["bytes_a_record"] =
        memory.bytes() / shards / kRecordsInShard;
  }
}
BENCHMARK(OpenShards)
    ->Arg(100)
    ->Arg(1000)
    ->Iterations(3)
    ->UseManualTime()
    ->Unit(benchmark::kSecond);

}  // namespace
}  // namespace shapeline::benchmarks
