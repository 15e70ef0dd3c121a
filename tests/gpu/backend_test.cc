// What the suite of train/ cannot ask of one back end alone.
#include <gmock/gmock.h>

#include <cmath>

#include "shapeline/gpu/cuda_device.h"
#include "shapeline/gpu/internal/runtime/recent_cache.h"
#include "shapeline/pipeline/sources.h"
#include "shapeline/testing/files.h"
#include "shapeline/testing/status_matchers.h"
#include "tests/train/fixtures.h"

namespace shapeline::nn::fixtures {
namespace {

using shapeline::testing::FailsWith;
using shapeline::testing::IsOk;
using shapeline::testing::Unwrap;

double LargestDifference(const WeightValues& a, const WeightValues& b) {
  double largest = 0;
  for (const auto& [name, values] : a) {
    for (size_t i = 0; i < values.size(); ++i) {
      const double difference = std::abs(values[i] - b.at(name)[i]);
      largest =
          std::isnan(difference) ? INFINITY : std::max(largest, difference);
    }
  }
  return largest;
}

WeightValues GradientsOn(const Device& device, const Model& model,
                         const Batch& batch) {
  Trainer trainer = Unwrap(Trainer::Create(model, device, {Sgd({.rate = 1})}));
  return ChangeInOneStep(trainer, batch);
}

void ExpectAsOnCpu(const Model& model, const Batch& batch,
                   double tolerance = 2e-5) {
  EXPECT_LT(LargestDifference(GradientsOn(TestDevice(), model, batch),
                              GradientsOn(Unwrap(CpuDevice()), model, batch)),
            tolerance)
      << model.Explain();
}

Tensor Ids(const Shape& shape, int64_t first, int64_t end) {
  Tensor ids(DType::kI32, shape);
  Random random(shape.elements());
  std::generate_n(
      reinterpret_cast<int32_t*>(ids.ref().data), shape.elements(),
      [&] { return static_cast<int32_t>(first + random.Below(end - first)); });
  return ids;
}

TEST(CudnnTest, RowsOfNoStepsAreAsOnTheCpu) {
  const Model model =
      Chain({Conv1D({.filters = 4, .kernel = 4}),
             Lstm({.units = 5, .layers = 2, .bidirectional = true}),
             MeanOverTime(), Dense({.units = kClasses})});
  for (const int64_t length : {5, 3, 0}) {
    ExpectAsOnCpu(model,
                  MakeBatch({{.length = length, .seed = 1}, {.length = 0}}));
  }
}

TEST(CudnnTest, DropoutZeroesWhatTheCpuDoes) {
  ExpectAsOnCpu(Chain({Dense({.units = 700}), Dropout(),
                       Gru({.units = 6,
                            .layers = 3,
                            .bidirectional = true,
                            .dropout = 0.4}),
                       Dense({.units = kClasses})},
                      "tags"),
                MakeBatch({{.length = 90, .seed = 1},
                           {.length = 0},
                           {.length = 4, .seed = 2}}));
  const Batch images = Unwrap(
      Batch::FromTensors({.fields = {{"x", Noise({2, 5, 7, 3}), {5, 2}}}}));
  Model model(images.spec());
  const Value x = model.Input("x");
  model.Minimize(
      MeanSquaredError(),
      model.Apply(Dropout(),
                  model.Apply(Conv2D({.filters = 3, .kernel = 2}), x)),
      x);
  ExpectAsOnCpu(model, images);
}

TEST(CudnnTest, CommonAndRareIdsGetTheirGradients) {
  for (const int64_t size : {3, 5000}) {
    const Batch batch = Unwrap(Batch::FromTensors(
        {.fields = {{"ids", Ids({3, 400}, 0, size), {400, 0, 77}},
                    {"y", Noise({3, 400, 5}), {400, 0, 77}}}}));
    Model model(batch.spec());
    model.Minimize(MeanSquaredError(),
                   model.Apply(Embedding({.units = 5}), model.Input("ids")),
                   model.Input("y"));
    ExpectAsOnCpu(model, batch);
  }
}

// One batch mixes rows for cuDNN with those beyond it, and its blank is not 0.
TEST(CudnnTest, CtcTakesAnyLabelsAndAnyBlank) {
  const Batch batch = Unwrap(Batch::FromTensors(
      {.fields = {{"x", Noise({6, 420, 3}), {9, 400, 420, 5, 0, 410}},
                  {"text", Ids({6, 257}, 0, 7), {2, 255, 256, 0, 0, 257}}}}));
  Model model(batch.spec());
  model.Minimize(Ctc({.blank = 7}),
                 model.Apply(Dense({.units = 8}), model.Input("x")),
                 model.Input("text"));
  // Plain float32 sums of logarithms err by over 1e-5 in 400 frames.
  ExpectAsOnCpu(model, batch, 3e-4);
}

TEST(CudnnTest, CtcNoticesALogitThatIsNotFinite) {
  const Batch batch = Unwrap(
      Batch::FromTensors({.fields = {{"x", FloatTensor({1, 2, 1}, {1, NAN})},
                                     {"text", Ids({1, 1}, 1, 2)}}}));
  Model model(batch.spec());
  model.Minimize(Ctc({.blank = 0}),
                 model.Apply(Dense({.units = 2}), model.Input("x")),
                 model.Input("text"));
  EXPECT_THAT(MakeTrainer(model, {.max_magnitude = 0}).Step(batch),
              FailsWith("the loss is not finite"));
}

// Under a limit the batch passes through the small pinned ring, several times.
TEST(CudnnTest, ALargeBatchArrivesWholeEitherWay) {
  const Batch batch =
      Unwrap(Batch::FromTensors({.fields = {{"x", Noise({3, 1500, 1000})},
                                            {"y", Noise({3, 1500, 1}, 1)}}}));
  Model model(batch.spec());
  model.Minimize(MeanSquaredError(),
                 model.Apply(Dense({.units = 1}), model.Input("x")),
                 model.Input("y"));
  ExpectAsOnCpu(model, batch);
  Trainer limited = MakeTrainer(
      model, {.optimizer = Sgd({.rate = 1}), .memory_limit = kUnbounded});
  EXPECT_EQ(ChangeInOneStep(limited, batch), GradientsOf(model, batch));
}

TEST(CudnnTest, AnnouncingTheNextBatchChangesNothingEvenIfWrong) {
  std::vector<Batch> batches;
  batches.reserve(6);
  for (uint64_t seed = 0; seed < 6; ++seed) {
    batches.push_back(MakeBatch(
        {{.length = 2 + static_cast<int64_t>(seed * 40 % 90), .seed = seed}}));
  }
  const auto train = [&](int ahead) {
    Trainer trainer = MakeTrainer(Classifier());
    for (size_t i = 0; i < batches.size(); ++i) {
      Unwrap(trainer.Step(
          batches[i],
          {.next =
               ahead < 0 ? nullptr : &batches[(i + ahead) % batches.size()]}));
    }
    return WeightsOf(trainer);
  };
  for (const int ahead : {0, 1, 2}) EXPECT_EQ(train(ahead), train(-1)) << ahead;
}

TEST(CudnnTest, ARowBeyondCudnnsStepsIsRefusedBeforeStepOne) {
  std::vector<Array<float, kAny, kWidth>> xs;
  for (const int64_t length : {4, 65536, 6})
    xs.emplace_back(Shape{length, kWidth});
  Loader loader = Unwrap(FromVector(xs, {.field = "x"}).Batch(3).Open());
  Model model(loader.spec());
  model.Minimize(MeanSquaredError(),
                 model.Apply(Gru({.units = kWidth}), model.Input("x")),
                 model.Input("x"));
  EXPECT_THAT(Trainer::Create(model, TestDevice(), loader),
              FailsWith("record \"1\"", "cuda:0", "Gru", "at most 65535 steps",
                        "Frame"));
  EXPECT_THAT(MakeTrainer(model, {.skip_bad = 1}).Fit(loader, {.epochs = 1}),
              IsOk());
}

// With dropout, carried state and momentum.
TEST(CudnnTest, ARunMovesBetweenCpuAndGpuAtEveryStep) {
  const shapeline::testing::TempFolder folder;
  const auto fit = [&](const Device& device, const std::string& name,
                       int64_t steps) {
    Loader loader = Unwrap(TokenLanes(200, 3, 7).Open());
    Model model(loader.spec());
    Value x = model.Apply(Embedding({.units = 4}), model.Input("ids"));
    x = model.Apply(Lstm({.units = 6,
                          .layers = 2,
                          .dropout = 0.3,
                          .stateful = true,
                          .projection = 3}),
                    x);
    model.Minimize(CrossEntropy(), x, model.Input("next"));
    Trainer trainer = Unwrap(
        Trainer::Create(model, device, {Sgd({.rate = 0.5, .momentum = 0.9})}));
    EXPECT_EQ(
        Unwrap(trainer.Fit(loader, {.steps = steps, .out = folder / name}))
            .steps,
        steps);
    return WeightsOf(trainer);
  };
  const Device cpu = Unwrap(CpuDevice());
  WeightValues moved;
  for (int64_t step = 1; step <= 6; ++step)
    moved = fit(step % 2 == 0 ? cpu : TestDevice(), "moved", step);
  EXPECT_LT(LargestDifference(moved, fit(cpu, "still", 6)), 1e-5);
}

TEST(CudnnTest, Tf32IsCloseButOnlyOnRequest) {
  const Batch batch =
      Unwrap(Batch::FromTensors({.fields = {{"x", Noise({16, 32, 128})}}}));
  for (const LayerPtr& layer :
       {Dense({.units = 128}), Conv1D({.filters = 128, .kernel = 3}),
        Gru({.units = 128})}) {
    Model model(batch.spec());
    model.Minimize(MeanSquaredError(), model.Apply(layer, model.Input("x")),
                   model.Input("x"));
    const auto output = [&](const Device& device) {
      return WeightValues{
          {"", ValuesOf(Unwrap(Unwrap(Trainer::Create(model, device))
                                   .Predict(batch, model.output()))
                            .values)}};
    };
    const WeightValues exact = output(Unwrap(CpuDevice()));
    EXPECT_LT(LargestDifference(output(TestDevice()), exact), 2e-5)
        << model.Explain();
    EXPECT_LT(
        LargestDifference(output(Unwrap(CudaDevice({.tf32 = true}))), exact),
        1e-2)
        << model.Explain();
  }
}

TEST(CudnnTest, RunningOutOfMemoryGivesTheNumbers) {
  // Its hidden value alone takes 4 TB.
  const Batch batch = Unwrap(Batch::FromTensors(
      {.fields = {{"x", Tensor(DType::kF32, {1000, 1000, 1})}}}));
  Model model(batch.spec());
  const Value hidden = model.Apply(Dense({.units = 1000000}), model.Input("x"));
  model.Minimize(MeanSquaredError(), model.Apply(Dense({.units = 1}), hidden),
                 model.Input("x"));
  Trainer trainer = MakeTrainer(model);
  EXPECT_THAT(trainer.Step(batch),
              FailsWith("cuda:0: out of GPU memory", "are free",
                        "(--memory-limit) at "));
  EXPECT_THAT(trainer.Step(Unwrap(
                  Batch::FromTensors({.fields = {{"x", Noise({1, 2, 1})}}}))),
              IsOk());
}

TEST(CudnnTest, ThePlanCacheKeepsOnlyWhatWasUsedLast) {
  internal::cuda::RecentCache<int> cache(2);
  int made = 0;
  const auto get = [&](int64_t key) {
    return *Unwrap(
        cache.Get({key}, [&] { return absl::StatusOr<int>(++made); }));
  };
  EXPECT_THAT((std::vector{get(1), get(2), get(1), get(3), get(1), get(2)}),
              ::testing::ElementsAre(1, 2, 1, 3, 1, 4));
  EXPECT_EQ(cache.size(), 2);
}

}  // namespace
}  // namespace shapeline::nn::fixtures
