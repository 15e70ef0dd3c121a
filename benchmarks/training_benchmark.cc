// The three training workloads of docs/performance.md: forward, backward and
// Adam on one batch of random values.
#include <benchmark/benchmark.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "benchmarks/passes.h"
#include "shapeline/pipeline/random.h"
#include "shapeline/train/trainer.h"

namespace shapeline::benchmarks {
namespace {

Tensor RandomFloats(const Shape& shape, Random& random) {
  Tensor values(DType::kF32, shape);
  for (float& value : absl::MakeSpan(
           reinterpret_cast<float*>(values.ref().data), shape.elements())) {
    value = static_cast<float>(random.Uniform(-1, 1));
  }
  return values;
}

Tensor RandomIds(int64_t rows, int64_t steps, int64_t classes, Random& random) {
  Array<int32_t, kAny, kAny> ids({rows, steps});
  for (int32_t& id : ids.view())
    id = static_cast<int32_t>(random.Below(classes));
  return std::move(ids).tensor();
}

// Trains `layers`, one after another, to turn the batch's "x" into its "y".
void TimeSteps(benchmark::State& state, BatchParts parts,
               const std::vector<nn::LayerPtr>& layers,
               const nn::LossPtr& loss) {
  const Batch batch = Batch::FromTensors(std::move(parts)).value();
  nn::Model model(batch.spec());
  nn::Value value = model.Input("x");
  for (const nn::LayerPtr& layer : layers) value = model.Apply(layer, value);
  model.Minimize(loss, value, model.Input("y"));
  nn::Trainer trainer =
      nn::Trainer::Create(model, nn::CpuDevice().value()).value();
  TimePasses(state, [&] {
    constexpr int kSteps = 4;
    for (int step = 0; step < kSteps; ++step) {
      benchmark::DoNotOptimize(trainer.Step(batch).value());
    }
    return kSteps;
  });
}

void GruTagger(benchmark::State& state) {
  Random random(1);
  std::vector<int64_t> lengths;
  for (int64_t length = 800; length >= 725; length -= 5) {
    lengths.push_back(length);
  }
  TimeSteps(state,
            {.fields = {{"x", RandomFloats({16, 800, 512}, random), lengths},
                        {"y", RandomIds(16, 800, 19, random), lengths}}},
            {nn::Gru({.units = 128, .layers = 2}), nn::Dense({.units = 19})},
            nn::CrossEntropy());
}
BENCHMARK(GruTagger)->Name("gru_tagger")->Apply(FivePasses);

void CharLstm(benchmark::State& state) {
  Random random(2);
  TimeSteps(state,
            {.fields = {{"x", RandomIds(128, 128, 65, random)},
                        {"y", RandomIds(128, 128, 65, random)}}},
            {nn::Embedding({.units = 128}),
             nn::Lstm({.units = 256, .layers = 2}), nn::Dense({.units = 65})},
            nn::CrossEntropy());
}
BENCHMARK(CharLstm)->Name("char_lstm")->Apply(FivePasses);

void ConvUpscaler(benchmark::State& state) {
  Random random(3);
  TimeSteps(state,
            {.fields = {{"x", RandomFloats({16, 48, 48, 3}, random)},
                        {"y", RandomFloats({16, 192, 192, 3}, random)}}},
            {nn::Conv2D({.filters = 64, .kernel = 5}), nn::ReLU(),
             nn::Conv2D({.filters = 32, .kernel = 3}), nn::ReLU(),
             nn::Conv2D({.filters = 48, .kernel = 3}),
             nn::PixelShuffle({.scale = 4})},
            nn::MeanSquaredError());
}
BENCHMARK(ConvUpscaler)->Name("conv_upscaler")->Apply(FivePasses);

}  // namespace
}  // namespace shapeline::benchmarks
