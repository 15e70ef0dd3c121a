#include "fixtures.h"

#include <algorithm>
#include <functional>

#include "shapeline/pipeline/sources.h"
#include "shapeline/testing/status_matchers.h"

namespace shapeline::nn::fixtures {

using shapeline::testing::Unwrap;

Tensor FloatTensor(const Shape& shape, const std::vector<float>& values) {
  return Tensor(
      TensorRef{.data = reinterpret_cast<const std::byte*>(values.data()),
                .shape = shape});
}

std::vector<float> ValuesOf(const Tensor& tensor) {
  const auto* values = reinterpret_cast<const float*>(tensor.ref().data);
  return {values, values + tensor.shape().elements()};
}

Spec SequenceSpec() {
  const Axis batch = Axis::Variable("batch", 1, 2);
  const Axis steps = Axis::Variable("steps", 0, 8);
  const ValueRange classes = {0, kClasses};
  return {.fields = {{"x", DType::kF32, {batch, steps, kWidth}},
                     {"label", DType::kI32, {batch}, classes},
                     {"tags", DType::kI32, {batch, steps}, classes}},
          .batched = true};
}

Batch MakeBatch(const std::vector<Row>& rows) {
  const int64_t count = std::ssize(rows);
  const int64_t steps = std::ranges::max(rows, {}, &Row::length).length;
  Array<float, kAny, kAny, kWidth> x({count, steps, kWidth});
  Array<int32_t, kAny> label({count});
  Array<int32_t, kAny, kAny> tags({count, steps});
  std::vector<int64_t> lengths;
  std::vector<float> weights;
  for (int64_t index = 0; index < count; ++index) {
    const Row& row = rows[index];
    Random random(row.seed);
    label(index) = static_cast<int32_t>(row.seed % kClasses);
    for (int64_t step = 0; step < row.length; ++step) {
      tags(index, step) = static_cast<int32_t>(random.Below(kClasses));
      for (float& value : x.view().row(index).row(step)) {
        value = row.scale * static_cast<float>(random.Normal());
      }
    }
    lengths.push_back(row.length);
    weights.push_back(row.weight);
  }
  return Unwrap(
      Batch::FromTensors({.fields = {{"x", x.tensor(), lengths},
                                     {"label", label.tensor()},
                                     {"tags", tags.tensor(), lengths}},
                          .weights = weights}));
}

Model Chain(const std::vector<LayerPtr>& layers, const std::string& target,
            const Spec& spec) {
  Model model(spec);
  Value value = model.Input("x");
  for (const LayerPtr& layer : layers) value = model.Apply(layer, value);
  model.Minimize(CrossEntropy(), value, model.Input(target));
  return model;
}

Model Classifier(const Spec& spec) {
  return Chain({Conv1D({.filters = 8, .kernel = 3, .stride = 2}), ReLU(),
                Gru({.units = 20, .layers = 2}), MeanOverTime(),
                Dense({.units = kClasses})},
               "label", spec);
}

Dataset Records(int64_t count) {
  std::vector<Array<float, kAny, kWidth>> xs;
  std::vector<int32_t> labels;
  for (int64_t index = 0; index < count; ++index) {
    Random random(index);
    labels.push_back(static_cast<int32_t>(index % kClasses));
    auto& x = xs.emplace_back(Shape{3 + random.Below(12), kWidth});
    for (float& value : x.view()) value = static_cast<float>(random.Uniform());
    for (int64_t step = 0; step < x.shape()[0]; ++step) {
      x(step, labels.back()) += 1;
    }
  }
  return Zip(
      {FromVector(xs, {.field = "x"}), FromVector(labels, {.field = "label"})});
}

Dataset TokenLanes(int64_t tokens, int64_t rows, int64_t length) {
  Random random(7);
  std::vector<int32_t> ids(tokens);
  for (int32_t& id : ids) id = static_cast<int32_t>(random.Below(kClasses));
  std::vector<int32_t> next = ids;
  std::ranges::rotate(next, next.end() - 2);
  using Sequences = std::vector<std::vector<int32_t>>;
  return Zip({FromVector(Sequences{ids}, {.field = "ids"}),
              FromVector(Sequences{next}, {.field = "next"})})
      .Lanes({.rows = rows, .length = length});
}

Tensor Noise(const Shape& shape, uint64_t seed) {
  Random random(seed);
  std::vector<float> values(shape.elements());
  for (float& value : values) value = static_cast<float>(random.Normal());
  return FloatTensor(shape, values);
}

Batch FirstBatch(Loader& loader) {
  const LoaderState start = loader.state();
  Batch batch = Unwrap(loader.NextEpoch().First());
  EXPECT_THAT(loader.Resume(start), shapeline::testing::IsOk());
  return batch;
}

Trainer MakeTrainer(const Model& model, const TrainerOptions& options,
                    int threads) {
  return Unwrap(Trainer::Create(model, TestDevice(threads), options));
}

int64_t LimitThatSplits(const Model& model, const Loader& loader,
                        double share) {
  const Device device = TestDevice();
  const auto create = [&](int64_t limit) {
    return Trainer::Create(model, device, loader,
                           {.optimizer = Sgd(), .memory_limit = limit});
  };
  const int64_t whole = Unwrap(Unwrap(create(kUnbounded)).PeakBytes(loader));
  int64_t least = whole;
  for (int64_t too_small = 1; too_small + 1 < least;) {
    const int64_t limit = (too_small + least) / 2;
    (create(limit).ok() ? least : too_small) = limit;
  }
  return least +
         static_cast<int64_t>(share * static_cast<double>(std::max<int64_t>(
                                          whole - 1 - least, 0)));
}

WeightValues WeightsOf(Trainer& trainer) {
  WeightValues values;
  for (const auto& [name, tensor] : Unwrap(trainer.Weights())) {
    values[name] = ValuesOf(tensor);
  }
  return values;
}

WeightValues GradientsOf(const Model& model, const Batch& batch, double clip) {
  Trainer trainer =
      MakeTrainer(model, {.optimizer = Sgd({.rate = 1}), .clip = clip});
  return ChangeInOneStep(trainer, batch);
}

WeightValues ChangeInOneStep(Trainer& trainer, const Batch& batch) {
  WeightValues change = WeightsOf(trainer);
  Unwrap(trainer.Step(batch));
  for (const auto& [name, after] : WeightsOf(trainer)) {
    std::ranges::transform(change[name], after, change[name].begin(),
                           std::minus());
  }
  return change;
}

}  // namespace shapeline::nn::fixtures
