// The hot kernels, on one thread. The units are the output's rows or pixels.
#include <benchmark/benchmark.h>

#include "benchmarks/passes.h"
#include "benchmarks/workloads.h"
#include "shapeline/io/decode_audio.h"
#include "shapeline/io/decode_image.h"
#include "shapeline/io/list_files.h"
#include "shapeline/ops/cast.h"
#include "shapeline/ops/crop.h"
#include "shapeline/ops/flip.h"
#include "shapeline/ops/log_mel.h"
#include "shapeline/ops/resample.h"
#include "shapeline/ops/resize.h"
#include "shapeline/ops/stft.h"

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

void TimeOp(benchmark::State& state, Dataset (*input)(), const OpPtr& op) {
  Loader loader = OpenOrExit(input().Map("x", op), /*threads=*/1);
  TimePasses(state, [&] {
    int64_t units = 0;
    for (const absl::StatusOr<Batch>& batch : loader.NextEpoch()) {
      const Shape shape = *batch.value().shape("x");
      units += shape[0] * (shape.rank() == 3 ? shape[1] : 1);
    }
    return units;
  });
}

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
