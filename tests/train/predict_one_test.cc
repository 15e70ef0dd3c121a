#include <gmock/gmock.h>

#include <fstream>
#include <string>

#include "fixtures.h"
#include "shapeline/pipeline/op.h"
#include "shapeline/testing/files.h"
#include "shapeline/testing/status_matchers.h"

namespace shapeline::nn::fixtures {
namespace {

using shapeline::testing::FailsWith;
using shapeline::testing::TempFolder;
using shapeline::testing::Unwrap;

// A text file of two rows of numbers.
class ReadTwoRows : public Op {
  std::string Describe() const override { return "ReadTwoRows"; }
  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec>) const override {
    return std::vector<FieldSpec>{{.axes = {2, kWidth}}};
  }
  OpTraits traits() const override { return {.opens_path = true}; }
  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec>) const override {
    return Kernel::From([](KernelCall& call) {
      std::ifstream file(call.input(0).As<std::string>()());
      for (float& value : call.output(0).As<float, 2, kWidth>()) file >> value;
      return file ? absl::OkStatus() : absl::DataLossError("too few numbers");
    });
  }
};

TEST(PredictOneTest, AFileAnArrayAndARecordGiveWhatABatchDoes) {
  const Model model =
      Chain({Gru({.units = 4}), Dense({.units = kClasses})}, "tags");
  Trainer trainer = MakeTrainer(model);
  const auto as_batch = [&](const Batch& batch) {
    return ValuesOf(Unwrap(trainer.Predict(batch, model.output())).values);
  };
  const std::vector<float> numbers = {1, 2, 3, 4, 5, 6};
  const std::vector<float> expected = as_batch(Unwrap(Batch::FromTensors(
      {.fields = {{"x", FloatTensor({1, 2, kWidth}, numbers)}}})));

  const Tensor of_array = Unwrap(
      trainer.PredictOne(FloatTensor({2, kWidth}, numbers), model.output()));
  EXPECT_EQ(of_array.shape(), (Shape{2, kClasses}));
  EXPECT_EQ(ValuesOf(of_array), expected);

  const TempFolder folder;
  const auto of_file = [&](const std::string& text) {
    return trainer.PredictOne(folder.Write("[a]*.txt", text),
                              {std::make_shared<ReadTwoRows>()},
                              model.output());
  };
  EXPECT_EQ(ValuesOf(Unwrap(of_file("1 2 3 4 5 6"))), expected);
  EXPECT_THAT(of_file("1 2"), FailsWith("[a]*.txt", "too few numbers"));

  Loader loader = Unwrap(Records(1).Batch(1).Open());
  EXPECT_EQ(ValuesOf(Unwrap(trainer.PredictOne(Records(1), model.output()))),
            as_batch(FirstBatch(loader)));
  EXPECT_THAT(trainer.PredictOne(Records(2), model.output()),
              FailsWith("has 2 records"));
  EXPECT_THAT(trainer.PredictOne(Noise({2, 5}), model.output()),
              FailsWith("the model takes"));
}

TEST(PredictOneTest, StatefulLayersStartFromZerosEachTime) {
  const Dataset lanes = TokenLanes(40, 2, 4);
  Model model(lanes.spec());
  Value x = model.Apply(Embedding({.units = 2}), model.Input("ids"));
  x = model.Apply(Gru({.units = kClasses, .stateful = true}), x);
  model.Minimize(CrossEntropy(), x, model.Input("next"));
  Trainer trainer = MakeTrainer(model);
  Array<int32_t, kAny> ids({3});
  std::ranges::fill(ids.view(), 2);
  const Tensor input = std::move(ids).tensor();
  const std::vector<float> first =
      ValuesOf(Unwrap(trainer.PredictOne(input, x)));
  EXPECT_EQ(ValuesOf(Unwrap(trainer.PredictOne(input, x))), first);
}

}  // namespace
}  // namespace shapeline::nn::fixtures
