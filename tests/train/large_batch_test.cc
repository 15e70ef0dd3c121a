// The reference files are small. These sizes cross the blocks, tasks and passes
// into which a back end cuts its work.
#include <gmock/gmock.h>

#include <algorithm>
#include <vector>

#include "fixtures.h"
#include "shapeline/testing/status_matchers.h"

namespace shapeline::nn::fixtures {
namespace {

using shapeline::testing::IsOk;
using shapeline::testing::Unwrap;

// Rows do not meet, so a batch's gradient is the mean of its rows' own. One
// short row is a single task of small blocks, as in the reference files.
void ExpectSumOfItsRows(const std::vector<LayerPtr>& layers, const Shape& row,
                        int64_t rows) {
  const Tensor x = Noise(row.WithFirst(rows));
  const auto batch_of = [&](int64_t first, int64_t count) {
    TensorRef part = x.ref().row(first);
    part.shape = row.WithFirst(count);
    return Unwrap(Batch::FromTensors({.fields = {{"x", Tensor(part)}}}));
  };
  Model model(batch_of(0, rows).spec());
  Value value = model.Input("x");
  for (const LayerPtr& layer : layers) value = model.Apply(layer, value);
  model.Minimize(MeanSquaredError(), value, model.Input("x"));
  SCOPED_TRACE(model.Explain());

  Trainer trainer = MakeTrainer(model, {Sgd({.rate = 1})}, 2);
  const auto start = Unwrap(trainer.Weights());
  WeightValues left = ChangeInOneStep(trainer, batch_of(0, rows));
  for (int64_t index = 0; index < rows; ++index) {
    ASSERT_THAT(trainer.SetWeights(start), IsOk());
    for (const auto& [name, own] :
         ChangeInOneStep(trainer, batch_of(index, 1))) {
      std::vector<float>& rest = left[name];
      for (size_t i = 0; i < own.size(); ++i) {
        rest[i] -= own[i] / static_cast<float>(rows);
      }
    }
  }
  for (const auto& [name, rest] : left) {
    EXPECT_LT(std::max(std::ranges::max(rest), -std::ranges::min(rest)), 2e-6)
        << name;
  }
}

TEST(LargeBatchTest, IsTheSumOfItsRows) {
  ExpectSumOfItsRows({Conv1D({.filters = 32, .kernel = 31}), Tanh(),
                      Conv1D({.filters = 100, .kernel = 9}), LayerNorm(),
                      Conv1D({.filters = 1, .kernel = 5})},
                     {150, 1}, 23);
  ExpectSumOfItsRows(
      {Conv2D({.filters = 40, .kernel = 5, .stride = 2}), GELU(),
       Conv2D({.filters = 12, .kernel = 3}), PixelShuffle({.scale = 2})},
      {22, 18, 3}, 25);
  ExpectSumOfItsRows({Lstm({.units = 72, .layers = 2, .bidirectional = true}),
                      Gru({.units = 100}), Dense({.units = 5})},
                     {14, 5}, 41);
}

}  // namespace
}  // namespace shapeline::nn::fixtures
