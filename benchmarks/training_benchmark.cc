// The three training workloads of docs/performance.md: forward, backward and
// Adam on one batch of random values.
//
// With SHAPELINE_DEVICE=cuda they run on the first GPU, and with TF32=1 too
// they use TF32. A loader then gives every batch anew, and the counter
// "waiting" is the share of the time spent waiting for it.
#include <benchmark/benchmark.h>

#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "benchmarks/passes.h"
#include "shapeline/gpu/cuda_device.h"
#include "shapeline/pipeline/sources.h"
#include "shapeline/train/trainer.h"

namespace shapeline::benchmarks {
namespace {

// A record for each length: floats in [-1, 1), or ids below `classes`.
template <typename T, int64_t... Extents>
Dataset RandomRows(const std::string& field,
                   const std::vector<int64_t>& lengths, int64_t classes = 0) {
  Random random(field[0]);
  std::vector<Array<T, kAny, Extents...>> rows;
  for (const int64_t length : lengths) {
    for (T& value : rows.emplace_back(Shape{length, Extents...}).view()) {
      value = static_cast<T>(std::is_integral_v<T> ? random.Below(classes)
                                                   : random.Uniform(-1, 1));
    }
  }
  return FromVector(rows, {.field = field});
}

bool VariableIs(const char* name, std::string_view value) {
  const char* const given = std::getenv(name);
  return given != nullptr && given == value;
}

void TimeOnCpu(benchmark::State& state, const nn::Model& model,
               Loader& loader) {
  nn::Trainer trainer =
      nn::Trainer::Create(model, nn::CpuDevice().value()).value();
  const Batch batch = loader.NextEpoch().First().value();
  TimePasses(state, [&] {
    constexpr int kSteps = 4;
    for (int step = 0; step < kSteps; ++step) {
      benchmark::DoNotOptimize(trainer.Step(batch).value());
    }
    return kSteps;
  });
}

void TimeOnGpu(benchmark::State& state, const nn::Model& model,
               Loader& loader) {
  const absl::StatusOr<nn::Device> gpu =
      nn::CudaDevice({.tf32 = VariableIs("TF32", "1")});
  if (!gpu.ok()) {
    state.SkipWithError(gpu.status().ToString().c_str());
    return;
  }
  nn::Trainer trainer = nn::Trainer::Create(model, *gpu).value();
  TimePasses(state, [&] {
    const double before = loader.report().waited_seconds;
    const nn::Progress run = trainer.Fit(loader, {.epochs = 1}).value();
    state.counters["waiting"] =
        (loader.report().waited_seconds - before) / run.seconds;
    return run.steps;
  });
}

// Trains `layers`, one after another, to turn the rows of `x` into those of
// `y`.
void TimeSteps(benchmark::State& state, const Dataset& x, const Dataset& y,
               int64_t rows, const std::vector<nn::LayerPtr>& layers,
               const nn::LossPtr& loss) {
  constexpr int64_t kStepsInAnEpoch = 200;
  Loader loader =
      Zip({x, y}).Repeat(kStepsInAnEpoch).Batch(rows).Open().value();
  nn::Model model(loader.spec());
  nn::Value value = model.Input("x");
  for (const nn::LayerPtr& layer : layers) value = model.Apply(layer, value);
  model.Minimize(loss, value, model.Input("y"));
  const bool on_gpu = VariableIs("SHAPELINE_DEVICE", "cuda");
  (on_gpu ? TimeOnGpu : TimeOnCpu)(state, model, loader);
}

void GruTagger(benchmark::State& state) {
  std::vector<int64_t> lengths;
  for (int64_t length = 800; length >= 725; length -= 5) {
    lengths.push_back(length);
  }
  TimeSteps(state, RandomRows<float, 512>("x", lengths),
            RandomRows<int32_t>("y", lengths, 19), 16,
            {nn::Gru({.units = 128, .layers = 2}), nn::Dense({.units = 19})},
            nn::CrossEntropy());
}
BENCHMARK(GruTagger)->Name("gru_tagger")->Apply(FivePasses);

void CharLstm(benchmark::State& state) {
  const std::vector<int64_t> lengths(128, 128);
  TimeSteps(state, RandomRows<int32_t>("x", lengths, 65),
            RandomRows<int32_t>("y", lengths, 65), 128,
            {nn::Embedding({.units = 128}),
             nn::Lstm({.units = 256, .layers = 2}), nn::Dense({.units = 65})},
            nn::CrossEntropy());
}
BENCHMARK(CharLstm)->Name("char_lstm")->Apply(FivePasses);

void ConvUpscaler(benchmark::State& state) {
  TimeSteps(state, RandomRows<float, 48, 3>("x", std::vector<int64_t>(16, 48)),
            RandomRows<float, 192, 3>("y", std::vector<int64_t>(16, 192)), 16,
            {nn::Conv2D({.filters = 64, .kernel = 5}), nn::ReLU(),
             nn::Conv2D({.filters = 32, .kernel = 3}), nn::ReLU(),
             nn::Conv2D({.filters = 48, .kernel = 3}),
             nn::PixelShuffle({.scale = 4})},
            nn::MeanSquaredError());
}
BENCHMARK(ConvUpscaler)->Name("conv_upscaler")->Apply(FivePasses);

}  // namespace
}  // namespace shapeline::benchmarks
