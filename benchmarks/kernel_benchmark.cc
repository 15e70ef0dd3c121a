// The hot kernels, on one thread. The units are the output's rows or pixels.
#include <benchmark/benchmark.h>

#include "benchmarks/passes.h"
#include "benchmarks/workloads.h"
#include "shapeline/io/decode_audio.h"
#include "shapeline/io/decode_image.h"
#include "shapeline/io/list_files.h"
#include "shapeline/io/read_text.h"
#include "shapeline/ops/cast.h"
#include "shapeline/ops/crop.h"
#include "shapeline/ops/flip.h"
#include "shapeline/ops/kaldi_fbank.h"
#include "shapeline/ops/log_mel.h"
#include "shapeline/ops/random_gain.h"
#include "shapeline/ops/random_resized_crop.h"
#include "shapeline/ops/resample.h"
#include "shapeline/ops/resize.h"
#include "shapeline/ops/reverberate.h"
#include "shapeline/ops/slice.h"
#include "shapeline/ops/standardize.h"
#include "shapeline/ops/stft.h"
#include "shapeline/ops/tokenize.h"
#include "shapeline/ops/whisper_log_mel.h"

namespace shapeline::benchmarks {
namespace {

Dataset Wavs() {
  return ListFiles(Corpus() + "/audio/mic1", {.field = "x"}).Take(200);
}

Dataset Pngs() {
  return ListFiles(Corpus() + "/images/hr", {.field = "x"}).Take(12);
}

Dataset SpeechInMemory() {
  return Wavs().Map("x", DecodeAudio({.rate = 16000})).Cache();
}

Dataset PatchesInMemory() {
  return Pngs()
      .Map("x", DecodeImage())
      .Map("x", CenterCrop({.height = 192, .width = 192}))
      .Cache()
      .Repeat(20);
}

Dataset PhotosInMemory() {
  return Pngs().Map("x", DecodeImage()).Cache().Repeat(10);
}

// Each clip's first half second stands in for a room's impulse response.
Dataset SpeechInRooms() {
  return SpeechInMemory().Map("x", Slice({.end = 8000}), {.into = "rir"});
}

void TimeField(benchmark::State& state, const Dataset& data) {
  Loader loader = OpenOrExit(data.Select("x"), /*threads=*/1);
  TimePasses(state, [&] {
    int64_t units = 0;
    for (const absl::StatusOr<Batch>& batch : loader.NextEpoch()) {
      const Shape shape = *batch.value().shape("x");
      units += shape[0] * (shape.rank() == 3 ? shape[1] : 1);
    }
    return units;
  });
}

void TimeOp(benchmark::State& state, Dataset (*input)(), const OpPtr& op) {
  const Dataset data = input();
  std::vector<std::string> fields;
  for (const FieldSpec& field : data.spec().fields)
    fields.push_back(field.name);
  TimeField(state, data.Map(fields, op));
}

// For the cases of peers/peer_ops.py.
void Peered(benchmark::State& state, Dataset (*input)(), const OpPtr& op) {
  TimeOp(state, input, op);
}

void PeeredTokenize(benchmark::State& state) {
  const absl::StatusOr<TokenizerPtr> tokenizer =
      LoadSentencePiece(Corpus() + "/subwords.model");
  if (!tokenizer.ok())
    return state.SkipWithError("benchmarks/ops writes its model");
  TimeField(state, ReadLines(Corpus() + "/text/corpus.txt", {.field = "x"})
                       .Take(50000)
                       .Map("x", Tokenize(*tokenizer)));
}

BENCHMARK_CAPTURE(Peered, whisper, SpeechInMemory, WhisperLogMel())
    ->Apply(FivePasses);
BENCHMARK_CAPTURE(Peered, fbank, SpeechInMemory, KaldiFbank())
    ->Apply(FivePasses);
BENCHMARK_CAPTURE(Peered, reverberate, SpeechInRooms, Reverberate())
    ->Apply(FivePasses);
BENCHMARK_CAPTURE(Peered, standardize, SpeechInMemory,
                  Standardize({{0.1}, {3}}))
    ->Apply(FivePasses);
BENCHMARK_CAPTURE(Peered, gain, SpeechInMemory, RandomGain())
    ->Apply(FivePasses);
BENCHMARK_CAPTURE(Peered, resized_crop, PhotosInMemory,
                  RandomResizedCrop({224, 224}))
    ->Apply(FivePasses);
BENCHMARK(PeeredTokenize)->Apply(FivePasses);

BENCHMARK_CAPTURE(TimeOp, wav, Wavs, DecodeAudio({.rate = 16000}))
    ->Apply(FivePasses);
BENCHMARK_CAPTURE(TimeOp, stft_512, SpeechInMemory, Stft())->Apply(FivePasses);
BENCHMARK_CAPTURE(TimeOp, log_mel_512, SpeechInMemory, LogMel())
    ->Apply(FivePasses);
BENCHMARK_CAPTURE(TimeOp, log_mel_400, SpeechInMemory, LogMel({.fft = 400}))
    ->Apply(FivePasses);
BENCHMARK_CAPTURE(TimeOp, resample, SpeechInMemory, Resample({.rate = 22050}))
    ->Apply(FivePasses);
BENCHMARK_CAPTURE(TimeOp, png, Pngs, DecodeImage())->Apply(FivePasses);
BENCHMARK_CAPTURE(TimeOp, flip, PatchesInMemory, RandomFlip())
    ->Apply(FivePasses);
BENCHMARK_CAPTURE(TimeOp, scale, PatchesInMemory, Scale({.divide = 255}))
    ->Apply(FivePasses);
BENCHMARK_CAPTURE(TimeOp, resize, PatchesInMemory, Resize({.height = 48}))
    ->Apply(FivePasses);

}  // namespace
}  // namespace shapeline::benchmarks
