// The loading workloads. Open is outside the timing.
#include <benchmark/benchmark.h>

#include "benchmarks/passes.h"
#include "benchmarks/workloads.h"

namespace shapeline::benchmarks {
namespace {

template <Workload (*Make)(const std::string&)>
void Load(benchmark::State& state) {
  const Workload workload = Make(Corpus());
  Loader loader = OpenOrExit(workload.data);
  TimePasses(state, [&] { return Drain(loader, workload.steps_of); });
  if (const Report report = loader.report(); report.values > 0) {
    state.counters["padding"] =
        static_cast<double>(report.padding_values) /
        static_cast<double>(report.values + report.padding_values);
    state.counters["rows_per_batch"] =
        static_cast<double>(report.rows) / static_cast<double>(report.batches);
  }
}

BENCHMARK(Load<AudioFrames>)->Name("audio_frames")->Apply(FivePasses);
BENCHMARK(Load<SpeechBucket>)->Name("speech_bucket")->Apply(FivePasses);
BENCHMARK(Load<PairedCrop>)->Name("paired_crop")->Apply(FivePasses);
BENCHMARK(Load<PairedCropCached>)
    ->Name("paired_crop_cached")
    ->Apply(FivePasses);
BENCHMARK(Load<ArrayBucket>)->Name("array_bucket")->Apply(FivePasses);
BENCHMARK(Load<CsvTables>)->Name("csv_tables")->Apply(FivePasses);
BENCHMARK(Load<FileBytes>)->Name("read_bytes")->Apply(FivePasses);
BENCHMARK(Load<TextWindows>)->Name("text_windows")->Apply(FivePasses);
BENCHMARK(Load<TinyElements>)->Name("tiny_elements")->Apply(FivePasses);
BENCHMARK(Load<JpegCrop>)->Name("jpeg_crop")->Apply(FivePasses);
BENCHMARK(Load<WhisperFeatures>)->Name("whisper_features")->Apply(FivePasses);
BENCHMARK(Load<TarSpeech>)->Name("tar_speech")->Apply(FivePasses);
BENCHMARK(Load<AugmentedSpeech>)->Name("augmented_speech")->Apply(FivePasses);
BENCHMARK(Load<PackedText>)->Name("packed_text")->Apply(FivePasses);

Workload M4a(const std::string& corpus) {
  return DecodeSpeech(corpus, "m4a", 16000);
}
Workload Webm(const std::string& corpus) {
  return DecodeSpeech(corpus, "webm", 48000);
}
Workload Mp3(const std::string& corpus) {
  return DecodeSpeech(corpus, "mp3", 16000);
}
Workload Webp(const std::string& corpus) {
  return DecodePhotos(corpus, "webp");
}

BENCHMARK(Load<M4a>)->Name("decode_m4a")->Apply(FivePasses);
BENCHMARK(Load<Webm>)->Name("decode_webm")->Apply(FivePasses);
BENCHMARK(Load<Mp3>)->Name("decode_mp3")->Apply(FivePasses);
BENCHMARK(Load<Webp>)->Name("decode_webp")->Apply(FivePasses);

}  // namespace
}  // namespace shapeline::benchmarks
