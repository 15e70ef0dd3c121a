// Trains on an endless generator: is a sequence of noise above or below zero?
#include <shapeline/shapeline.h>

#include <iostream>

namespace sl = shapeline;
namespace nn = shapeline::nn;

sl::Stream Noise(uint64_t seed) {
  const std::vector<sl::FieldSpec> fields = {
      {.name = "x", .axes = {sl::Axis::Variable("steps", 10, 49), 1}},
      {.name = "above", .dtype = sl::DType::kI32, .range = {{0, 2}}}};
  const auto generate = [seed](sl::Emitter& out) {
    sl::Random random(seed);
    while (true) {
      sl::Array<int32_t> above({});
      above() = static_cast<int32_t>(random.Below(2));
      sl::Array<float, sl::kAny, 1> x({10 + random.Below(40), 1});
      for (float& value : x.view()) {
        value = static_cast<float>(random.Normal() + (above() == 1 ? 1 : -1));
      }
      if (!out.Emit({x.tensor(), above.tensor()})) return absl::OkStatus();
    }
  };
  return sl::FromGenerator(fields, generate);
}

absl::Status Run() {
  absl::StatusOr<sl::StreamLoader> train =
      Noise(1).BucketByLength({.field = "x", .budget = 500}).Open();
  if (!train.ok()) return train.status();
  absl::StatusOr<sl::StreamLoader> test = Noise(2).Take(200).Batch(50).Open();
  if (!test.ok()) return test.status();

  nn::Model model(train->spec());
  nn::Value x = model.Apply(nn::Gru({.units = 8}), model.Input("x"));
  x = model.Apply(nn::Dense({.units = 2}), model.Apply(nn::MeanOverTime(), x));
  model.Minimize(nn::CrossEntropy(), x, model.Input("above"));

  const absl::StatusOr<nn::Device> cpu = nn::CpuDevice();
  if (!cpu.ok()) return cpu.status();
  absl::StatusOr<nn::Trainer> trainer =
      nn::Trainer::Create(model, *cpu, {.optimizer = nn::Adam({.rate = 0.01})});
  if (!trainer.ok()) return trainer.status();
  const absl::StatusOr<nn::Progress> run = trainer->Fit(*train, {.steps = 100});
  if (!run.ok()) return run.status();
  const absl::StatusOr<nn::Evaluation> result = trainer->Evaluate(*test);
  if (!result.ok()) return result.status();
  std::cout << "accuracy " << result->metrics.at("accuracy") << '\n';
  return absl::OkStatus();
}

int main() {
  const absl::Status status = Run();
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
