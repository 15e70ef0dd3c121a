// How an epoch's time grows with threads, with the corpus and with the length
// of its files. The first run adds long recordings to the corpus.
#include <benchmark/benchmark.h>
#include <sndfile.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <stdexcept>

#include "benchmarks/passes.h"
#include "benchmarks/peak_memory.h"
#include "benchmarks/workloads.h"
#include "shapeline/io/decode_audio.h"
#include "shapeline/io/list_files.h"
#include "shapeline/ops/frame.h"

namespace shapeline::benchmarks {
namespace {

namespace fs = std::filesystem;
using MakeWorkload = Workload (*)(const std::string&);

void Once(benchmark::internal::Benchmark* benchmark) {
  benchmark->Iterations(1)->Unit(benchmark::kSecond);
}

// The median of five epochs after a first.
double EpochSeconds(const Dataset& data, int threads = 0) {
  Loader loader = OpenOrExit(data, threads);
  Drain(loader);
  std::array<double, 5> times;
  for (double& time : times) time = SecondsFor([&] { Drain(loader); });
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void TwoThreads(benchmark::State& state, MakeWorkload make) {
  const Dataset data = make(Corpus()).data;
  while (state.KeepRunning()) {
    state.counters["speed_over_one"] =
        EpochSeconds(data, 1) / EpochSeconds(data, 2);
  }
}
BENCHMARK_CAPTURE(TwoThreads, speech_bucket, SpeechBucket)->Apply(Once);
BENCHMARK_CAPTURE(TwoThreads, paired_crop, PairedCrop)->Apply(Once);

// A corpus that holds every file ten times, through links.
std::string TenfoldCorpus() {
  const fs::path root = fs::absolute(Corpus());
  for (const char* folder :
       {"audio/mic1", "audio/mic2", "audio/clean", "images/lr", "images/hr"}) {
    const fs::path copies = root / "tenfold" / folder;
    fs::create_directories(copies);
    for (int copy = 0; copy < 10; ++copy) {
      const fs::path link = copies / std::to_string(copy);
      if (fs::exists(link)) continue;
      fs::create_directory_symlink(fs::relative(root / folder, copies), link);
    }
  }
  return root / "tenfold";
}

void TenTimesTheCorpus(benchmark::State& state, MakeWorkload make) {
  const auto cost = [&](const std::string& corpus) {
    const PeakMemory peak;
    const double seconds = EpochSeconds(make(corpus).data);
    return std::pair(seconds, peak.bytes());
  };
  while (state.KeepRunning()) {
    const auto [seconds, bytes] = cost(Corpus());
    const auto [more_seconds, more_bytes] = cost(TenfoldCorpus());
    state.counters["time_ratio"] = more_seconds / seconds;
    state.counters["peak_bytes"] = bytes;
    state.counters["tenfold_peak_bytes"] = more_bytes;
  }
}
BENCHMARK_CAPTURE(TenTimesTheCorpus, audio_frames, AudioFrames)->Apply(Once);
BENCHMARK_CAPTURE(TenTimesTheCorpus, speech_bucket, SpeechBucket)->Apply(Once);
BENCHMARK_CAPTURE(TenTimesTheCorpus, paired_crop, PairedCrop)->Apply(Once);

// A folder with two copies of a recording, so that a shuffle has to switch.
std::string LongRecordings(const std::string& extension, int format,
                           int minutes) {
  const fs::path folder =
      fs::path(Corpus()) / "long" / (extension + std::to_string(minutes));
  if (fs::exists(folder / ("b." + extension))) return folder;
  fs::create_directories(folder);
  const fs::path first = folder / ("a." + extension);
  SF_INFO info = {};
  info.samplerate = 16000;
  info.channels = 1;
  info.format = format;
  SNDFILE* file = sf_open(first.c_str(), SFM_WRITE, &info);
  if (file == nullptr) throw std::runtime_error(sf_strerror(nullptr));
  Loader seconds =
      OpenOrExit(ListFiles(Corpus() + "/audio/clean", {.field = "x"})
                     .Map("x", DecodeAudio({.rate = 16000}))
                     .Map("x", Frame({.length = 16000}))
                     .Unbatch()
                     .Take(int64_t{60} * minutes));
  for (const absl::StatusOr<Batch>& second : seconds.NextEpoch()) {
    sf_writef_float(file, second.value().tensor("x")->As<float, 16000>().data(),
                    16000);
  }
  sf_close(file);
  fs::create_hard_link(first, folder / ("b." + extension));
  return folder;
}

enum class Mixing : uint8_t { kFull, kSources, kCache };

// The first epoch, since a Cache makes all later ones alike.
void HourLongFiles(benchmark::State& state, const std::string& extension,
                   int format, Mixing mixing) {
  const auto seconds = [&](int minutes) {
    Dataset audio =
        ListFiles(LongRecordings(extension, format, minutes), {.field = "x"})
            .Map("x", DecodeAudio({.rate = 16000}));
    if (mixing == Mixing::kCache) audio = audio.Cache();
    const Dataset frames =
        audio.Map("x", Frame({.length = 10000}))
            .Unbatch()
            .Shuffle({.sources = mixing == Mixing::kSources ? 2 : 0})
            .Batch(16);
    std::array<double, 3> times;
    for (double& time : times) {
      Loader loader = OpenOrExit(frames);
      time = SecondsFor([&] { Drain(loader); });
    }
    return std::ranges::min(times);
  };
  while (state.KeepRunning()) {
    const double hour = seconds(60);
    state.counters["seconds"] = hour;
    state.counters["time_over_six_minutes"] = hour / seconds(6);
  }
}
constexpr int kWav = SF_FORMAT_WAV | SF_FORMAT_PCM_16;
constexpr int kFlac = SF_FORMAT_FLAC | SF_FORMAT_PCM_16;
constexpr int kMp3 = SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III;
BENCHMARK_CAPTURE(HourLongFiles, wav, "wav", kWav, Mixing::kFull)->Apply(Once);
BENCHMARK_CAPTURE(HourLongFiles, flac, "flac", kFlac, Mixing::kFull)
    ->Apply(Once);
BENCHMARK_CAPTURE(HourLongFiles, mp3_sources, "mp3", kMp3, Mixing::kSources)
    ->Apply(Once);
BENCHMARK_CAPTURE(HourLongFiles, mp3_cache, "mp3", kMp3, Mixing::kCache)
    ->Apply(Once);

}  // namespace
}  // namespace shapeline::benchmarks
