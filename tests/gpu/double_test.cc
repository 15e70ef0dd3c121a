// What only the double can see of the back end: its waits, streams and memory.
#include <gmock/gmock.h>

#include <regex>

#include "shapeline/gpu/cuda_device.h"
#include "shapeline/gpu/internal/runtime/resources.h"
#include "shapeline/testing/status_matchers.h"
#include "tests/gpu/double/machine.h"
#include "tests/train/fixtures.h"

namespace shapeline::nn::fixtures {
namespace {

using gpu_double::Machine;
using shapeline::testing::IsOk;
using shapeline::testing::Unwrap;

TEST(CudnnTraceTest, AStepWaitsOnlyOnceAllItsWorkIsQueued) {
  Loader loader = Unwrap(Records(8).Batch(8).Open());
  const Batch batch = FirstBatch(loader);
  Trainer trainer = MakeTrainer(Classifier(), {.clip = 0.1});
  Unwrap(trainer.Step(batch));
  const Machine& machine = Machine::Get();
  const int64_t waits = machine.waits;
  const int64_t heuristics = machine.heuristics;
  Unwrap(trainer.Step(batch));
  EXPECT_EQ(machine.waits, waits + 1);
  EXPECT_EQ(machine.heuristics, heuristics);
  for (const auto& [handle, stream] : machine.streams)
    EXPECT_THAT(stream->work, ::testing::IsEmpty());
}

TEST(CudnnTraceTest, FitUploadsEachBatchOnAnotherStreamDuringTheStepBefore) {
  Loader loader = Unwrap(Records(24).Batch(8).Open());
  std::vector<int64_t> bytes(3);
  for (int64_t step = 0; step < 3; ++step) {
    bytes[step] =
        4 * Unwrap(Unwrap(loader.Plan(0, step)).shape("x")).elements();
  }
  Trainer trainer = MakeTrainer(Classifier());
  Unwrap(trainer.Evaluate(loader));  // So that nothing has to grow.
  const auto streams = Machine::Get().streams;
  ASSERT_EQ(streams.size(), 4);  // The default one, the steps', and two more.

  // After a step, only the next batch's upload is still queued.
  std::vector<int64_t> queued;
  std::map<cudaStream_t, int64_t> before;
  const auto note = [&](const Progress& progress) {
    EXPECT_EQ(loader.report().batches, 3 + progress.steps);
    int64_t& waiting = queued.emplace_back();
    for (const auto& [handle, stream] : streams) {
      if (!stream->work.empty())
        waiting += stream->uploaded_bytes - before[handle];
      before[handle] = stream->uploaded_bytes;
    }
  };
  for (const auto& [handle, stream] : streams)
    before[handle] = stream->uploaded_bytes;
  Unwrap(trainer.Fit(loader, {.epochs = 1, .progress = note}));
  EXPECT_THAT(queued, ::testing::ElementsAre(bytes[1], bytes[2], 0));
}

TEST(CudnnTraceTest, CtcStaysOnTheGpuUpTo255Labels) {
  for (const int64_t labels : {255, 256}) {
    Array<int32_t, 1, kAny> text({1, labels});
    for (int64_t i = 0; i < labels; ++i)
      text(0, i) = 1 + static_cast<int32_t>(i % 2);
    const Batch batch = Unwrap(Batch::FromTensors(
        {.fields = {{"x", Noise({1, 300, 2})}, {"text", text.tensor()}}}));
    Model model(batch.spec());
    model.Minimize(Ctc({.blank = 0}),
                   model.Apply(Dense({.units = 3}), model.Input("x")),
                   model.Input("text"));
    const int64_t calls = Machine::Get().ctc_calls;
    Unwrap(MakeTrainer(model).Step(batch));
    EXPECT_EQ(Machine::Get().ctc_calls - calls, labels == 255 ? 1 : 0);
  }
}

TEST(CudnnTraceTest, Tf32ReachesEveryLibraryCall) {
  const Batch batch = MakeBatch({{.length = 6}});
  for (const LayerPtr& layer :
       {Dense({.units = 3}), Conv1D({.filters = 3, .kernel = 3}),
        Gru({.units = 3})}) {
    const Model model = Chain({layer}, "tags");
    Trainer fast =
        Unwrap(Trainer::Create(model, Unwrap(CudaDevice({.tf32 = true}))));
    EXPECT_NE(Unwrap(fast.Step(batch)), Unwrap(MakeTrainer(model).Step(batch)))
        << model.Explain();
  }
}

TEST(CudnnTraceTest, TheLimitThatAnErrorSuggestsFitsAndLeavesRoomForOthers) {
  Machine& machine = Machine::Get();
  const int64_t capacity = std::exchange(
      machine.capacity, 2 * internal::cuda::kSpareBytes + (int64_t{20} << 20));
  const Batch batch =
      Unwrap(Batch::FromTensors({.fields = {{"x", Noise({40, 1000, 1})}}}));
  Model model(batch.spec());
  const Value hidden = model.Apply(Dense({.units = 1000}), model.Input("x"));
  model.Minimize(MeanSquaredError(), model.Apply(Dense({.units = 1}), hidden),
                 model.Input("x"));

  const std::string error(MakeTrainer(model).Step(batch).status().message());
  std::smatch limit;
  ASSERT_TRUE(std::regex_search(error, limit, std::regex("at ([0-9]+)MiB")))
      << error;
  {
    Trainer trainer =
        MakeTrainer(model, {.memory_limit = std::stoll(limit[1]) << 20});
    EXPECT_THAT(trainer.Step(batch), IsOk());
    EXPECT_GT(machine.FreeBytes(), internal::cuda::kSpareBytes);
  }
  EXPECT_THAT(machine.blocks, ::testing::IsEmpty());
  EXPECT_THAT(machine.pinned, ::testing::IsEmpty());
  machine.capacity = capacity;
}

TEST(CudnnTraceTest, AFullGpuMakesNoRecordBad) {
  Loader loader = Unwrap(Records(4).Batch(2).Open());
  const Batch batch = FirstBatch(loader);
  for (const LayerPtr& layer :
       {Gru({.units = 4}), Conv1D({.filters = 4, .kernel = 3})}) {
    Trainer trainer =
        MakeTrainer(Chain({layer, MeanOverTime(), Dense({.units = kClasses})},
                          "label", loader.spec()),
                    {.skip_bad = 100});
    Machine::Get().queries_run_out_of_memory = true;
    for (const absl::Status& status :
         {trainer.Step(batch).status(), trainer.Evaluate(loader).status(),
          trainer.PeakBytes(loader).status()}) {
      EXPECT_EQ(status.code(), absl::StatusCode::kResourceExhausted) << status;
    }
    Machine::Get().queries_run_out_of_memory = false;
    EXPECT_THAT(trainer.skipped(), ::testing::IsEmpty());
    EXPECT_EQ(Unwrap(trainer.Evaluate(loader)).rows, 4);
  }
}

}  // namespace
}  // namespace shapeline::nn::fixtures
