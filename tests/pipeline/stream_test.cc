#include "shapeline/pipeline/stream.h"

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "shapeline/ops/frame.h"
#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

Tensor TensorOf(const std::vector<float>& values) {
  return Tensor(detail::RefTo(values.data(), {std::ssize(values)}));
}

std::vector<FieldSpec> OneSequence() {
  return {{.name = "x", .axes = {Axis::Variable("length")}}};
}

Stream Generated(const std::vector<int>& lengths) {
  return FromGenerator(OneSequence(), [lengths](Emitter& out) {
    for (const std::vector<float>& ramp : Ramps(lengths)) {
      if (!out.Emit({TensorOf(ramp)})) break;
    }
    return absl::OkStatus();
  });
}

Stream Endless() {
  return FromGenerator(OneSequence(), [](Emitter& out) {
    while (out.Emit({TensorOf({1})})) {
    }
    return absl::OkStatus();
  });
}

void AddNoise(Floats in, Random& random, View<float, kAny> out) {
  for (int64_t i = 0; i < in.size(); ++i)
    out(i) = in(i) + static_cast<float>(random.Uniform());
}

TEST(Stream, GivesTheBatchesThatADatasetGives) {
  const std::vector lengths = {5, 0, 9, 2, 7};
  const auto recipe = [](const auto& data) {
    return Unwrap(TryBatches(
        data.Filter("x", [](Floats x) { return x.size() != 2; })
            .Map("x", Frame({.length = 4, .tail = Tail::kPad}))
            .Unbatch()
            .Map("x",
                 [](Floats x) { return Array<float, kAny>({x.size() / 2}); })
            .Batch(3)));
  };
  EXPECT_EQ(recipe(Generated(lengths)), recipe(Sequences(lengths)));
  EXPECT_EQ(ReadRows(Generated(lengths)), PlainSequences(lengths));
}

TEST(Stream, IsTheSameAtAnyThreadCountAndFreshInEachEpoch) {
  const Stream data = Generated(std::vector(60, 3))
                          .Map("x", AddNoise)
                          .Shuffle({.records = 10})
                          .Map("x", AddNoise)
                          .Batch(7);
  StreamLoader loader = Unwrap(data.Open({.threads = 1}));
  const std::vector<PlainBatch> first = NextBatches(loader);
  EXPECT_EQ(Unwrap(TryBatches(data, {.threads = 2})), first);
  EXPECT_EQ(Unwrap(TryBatches(data, {.threads = 8, .prefetch_bytes = 0})),
            first);
  EXPECT_NE(NextKeys(loader), KeysOf(RowsOf(first)));
  EXPECT_EQ(loader.report().rows, 120);
  EXPECT_EQ(loader.report().stage_times.size(), 2);
}

TEST(Stream, FillsItsShuffleWindowFirst) {
  const Strings keys =
      ReadKeys(Generated(std::vector(200, 1)).Shuffle({.records = 50}));
  EXPECT_THAT(keys, UnorderedElementsAreArray(ReadKeys(Range(200))));
  int early = 0;
  for (int i = 0; i < 200; ++i) EXPECT_LT(std::stoi(keys[i]), i + 50);
  for (int i = 0; i < 10; ++i) early += std::stoi(keys[i]);
  EXPECT_GT(early, 100);
}

TEST(Stream, BucketsEachWindow) {
  const std::vector lengths = {1, 9, 2, 8, 1, 1, 7, 3, 30, 2, 2};
  BucketOptions options = {.field = "x", .budget = 10};
  EXPECT_THAT(TryBatches(Generated(lengths).BucketByLength(options)),
              FailsWith("record \"8\"", "length 30"));
  options.overlong = Overlong::kAlone;
  const auto batches = Unwrap(
      TryBatches(Generated(lengths).BucketByLength(options, {.records = 6})));
  EXPECT_THAT(RowsOf(batches),
              UnorderedElementsAreArray(PlainSequences(lengths)));
  for (const PlainBatch& batch : batches)
    EXPECT_TRUE(batch.shapes[0].elements() <= 10 || batch.rows.size() == 1);
  options.overlong = Overlong::kDrop;
  EXPECT_EQ(ReadKeys(Generated(lengths).BucketByLength(options)).size(), 10);
}

TEST(Stream, EndsAnEndlessGenerator) {
  EXPECT_EQ(
      ReadKeys(Endless().Map("x", AddNoise).Take(5).Map("x", AddNoise).Batch(2))
          .size(),
      5);
  EXPECT_EQ(ReadKeys(Endless().Shuffle({.records = 4}).Batch(2).Take(3)).size(),
            6);
  // Left with every queue full.
  EXPECT_THAT(Endless().Map("x", AddNoise).Batch(2).Open()->NextEpoch().First(),
              IsOk());
}

TEST(Stream, ClosesWhileItsGeneratorWaits) {
  std::atomic<int> returned = 0;
  const Stream data = FromGenerator(OneSequence(), [&](Emitter& out) {
                        out.Emit({TensorOf({1})});
                        std::mutex mutex;
                        std::unique_lock lock(mutex);
                        std::condition_variable_any().wait(
                            lock, out.stop_token(), [] { return false; });
                        ++returned;
                        return absl::OkStatus();
                      }).Map("x", AddNoise);
  EXPECT_THAT(ReadKeys(data.Take(1)), ElementsAre("0"));
  EXPECT_THAT(data.Open()->NextEpoch().First(), IsOk());
  data.Batch(2).Open()->NextEpoch();  // Left with every queue empty.
  EXPECT_EQ(returned, 3);
}

TEST(Stream, ReportsBadRecordsAndExceptions) {
  const Stream wrong = FromGenerator(OneSequence(), [](Emitter& out) {
    out.Emit({Tensor(DType::kI32, {2})});
    out.Emit({TensorOf({1})});
    return absl::OkStatus();
  });
  EXPECT_THAT(TryBatches(wrong),
              FailsWith("record \"0\"", "x: f32[length]", "i32[2]"));
  EXPECT_THAT(ReadKeys(wrong.Map("x", AddNoise).Batch(2), {.skip_bad = 1}),
              ElementsAre("1"));
  const Stream throwing = FromGenerator(
      OneSequence(),
      [](Emitter&) -> absl::Status { throw std::runtime_error("gone"); });
  EXPECT_THAT(TryBatches(throwing.Map("x", AddNoise)),
              FailsWith("FromGenerator at", "gone"));
  EXPECT_THAT(
      TryBatches(Generated({1}).Filter("x", [](Floats) { return false; })),
      FailsWith("without a batch", "1 records filtered out: Filter"));
  EXPECT_THAT(wrong.Map("y", AddNoise).Open(), FailsWith("no field \"y\""));
  EXPECT_THAT(wrong.Open({.ranks = 2}), FailsWith("one rank"));
}

}  // namespace
}  // namespace shapeline::testing
