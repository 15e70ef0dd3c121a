#include <atomic>
#include <set>
#include <stdexcept>

#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

void Double(Floats in, View<float, kAny> out) {
  for (int64_t i = 0; i < in.size(); ++i) out(i) = 2 * in(i);
}

Array<float, kAny> FirstHalf(Floats in) {
  Array<float, kAny> half({in.size() / 2});
  std::copy_n(in.begin(), in.size() / 2, half.view().begin());
  return half;
}

// Keeps a random number of steps, from half to all.
class RandomTruncate : public Op {
  std::string Describe() const override { return "RandomTruncate"; }
  OpTraits traits() const override { return {.random = true}; }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    return std::vector<FieldSpec>{
        {.axes = {inputs[0].axes[0].DeriveRandom("kept", {.divide = 2}, {})}}};
  }

  static int64_t DrawLength(int64_t length, Random& random) {
    return length - random.Below(length - length / 2 + 1);
  }

  absl::Status Extents(const ExtentsCall& call) const override {
    call.outputs[0] = {DrawLength(call.extents[0][0], call.random)};
    return absl::OkStatus();
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec>) const override {
    return Kernel::From([](KernelCall& call) {
      const Floats in = call.input(0).As<float, kAny>();
      call.SetExtents(0, {DrawLength(in.size(), call.random())});
      const auto out = call.output(0).As<float, kAny>();
      std::copy_n(in.begin(), out.size(), out.begin());
      return absl::OkStatus();
    });
  }
};

TEST(Map, FillsViewsThatFollowTheInput) {
  const Dataset data = Sequences({2, 0, 1}).Map("x", Double);
  EXPECT_EQ(data.spec().ToString(), "x: f32[length] at 16000 Hz");
  EXPECT_TRUE(
      CheckDataset(data.Batch(2),
                   {.records = Records{{"0", {PlainField::Sequence({2, 4})}},
                                       {"1", {PlainField::Sequence({})}},
                                       {"2", {PlainField::Sequence({402})}}}}));
}

TEST(Map, TakesScalarsAndStringsAndSeveralFields) {
  const Dataset data =
      Range(2)
          .Map("index", [](int64_t i) { return std::string(i + 1, 'a'); },
               {.into = "text"})
          .Map({"text", "index"},
               [](std::string_view text, int64_t i, View<uint8_t, 2> pair) {
                 pair(0) = text.size();
                 return static_cast<float>(i) / 2;
               },
               {.into = {"pair", "half"}})
          .Select({"half", "pair"});
  EXPECT_EQ(data.spec().ToString(), "half: f32[]\npair: u8[2]");
  EXPECT_TRUE(CheckDataset(
      data,
      {.records = Records{
           {"0", {PlainField::Scalar(0), PlainField::Sequence({1, 0})}},
           {"1", {PlainField::Scalar(0.5), PlainField::Sequence({2, 0})}}}}));
}

TEST(Map, MeasuresAnArrayUnlessItHasARule) {
  std::atomic<int> calls = 0;
  const auto counted = [&](Floats in) {
    ++calls;
    return FirstHalf(in);
  };
  const Dataset measured = Sequences({4, 7}).Map("x", counted);
  const Dataset ruled = Sequences({4, 7}).Map(
      "x", counted,
      {.extents = [](const Shape& in) { return Shape{in[0] / 2}; }});
  EXPECT_EQ(Unwrap(ruled.Open()).spec().ToString(), "x: f32[length<=3]");
  EXPECT_EQ(calls, 0);
  EXPECT_EQ(Unwrap(measured.Open()).spec().ToString(), "x: f32[length<=3]");
  EXPECT_EQ(calls, 2);
  EXPECT_TRUE(
      CheckDataset(measured.Batch(2), {.records = PlainSequences({2, 3})}));
  EXPECT_TRUE(
      CheckDataset(ruled.Batch(2), {.records = PlainSequences({2, 3})}));
}

TEST(Map, ChecksOutputsAgainstWhatTheyDeclared) {
  const FunctionOptions wrong = {.name = "halve",
                                 .extents = [](const Shape& in) { return in; }};
  EXPECT_THAT(TryBatches(Sequences({0, 4}).Map("x", FirstHalf, wrong).Batch(2)),
              FailsWith("Map(x: halve) at map_test.cc:", "record \"1\"",
                        "expected the extents [4] for x", "found [2]"));
  EXPECT_THAT(TryBatches(Range(5).Map("index", [](int64_t i) { return i; },
                                      {.range = ValueRange{0, 4}})),
              FailsWith("record \"4\"", "value 4", "[0, 4)"));
}

TEST(Map, RefusesAWrongFieldTypeRankOrWidthAtBuild) {
  const Dataset data = Sequences({4});
  EXPECT_THAT(data.Map("y", Double).Shuffle().Batch(2),
              FailsWith("map_test.cc:", "no field \"y\"", "\"x\""));
  EXPECT_THAT(data.Map("x", [](View<const int32_t, kAny>) { return 0; }),
              FailsWith("expected i32[any]", "x: f32[length]"));
  EXPECT_THAT(data.Map("x", [](float x) { return x; }),
              FailsWith("expected f32[]"));
  EXPECT_THAT(data.Map("x", [](View<const float, 4>) { return 0; }),
              FailsWith("expected f32[4]"));
  EXPECT_THAT(data.Map("x", [](Floats, View<float, kAny, kAny>) {}),
              FailsWith("`extents`"));
  EXPECT_THAT(data.Map("x", nullptr), FailsWith("null"));
  EXPECT_THAT(data.Batch(1).Map("x", Double), FailsWith("batched"));
  EXPECT_THAT(data.Map("y", Double).Open(), FailsWith("no field \"y\""));
}

TEST(Map, TurnsAnExceptionIntoAStatus) {
  const Dataset data = Range(3).Map("index", [](int64_t i) {
    return i == 1 ? throw std::runtime_error("no luck") : i;
  });
  EXPECT_THAT(TryBatches(data), FailsWith("record \"1\"", "no luck"));
}

TEST(Map, DrawsAnewForEachRecordEpochRepeatAndFrame) {
  const auto draw = [](float, Random& random) {
    return random.Below(int64_t{1} << 50);
  };
  const Dataset frames = Sequences({2, 1}).Unbatch();
  const Dataset data = Concat(
      {frames.Repeat(2).Map("x", draw), frames.Map("x", draw).Repeat(2)});
  EXPECT_TRUE(data.spec().fields[0].random);
  EXPECT_TRUE(CheckDataset(data.Batch(5)));
  std::set<double> draws;
  for (const uint64_t seed : {0, 1}) {
    Loader loader = Unwrap(data.Open({.seed = seed}));
    for (int epoch = 0; epoch < 2; ++epoch) {
      for (const PlainRecord& row : RowsOf(NextBatches(loader))) {
        draws.insert(row.fields[0].numbers[0]);
      }
    }
  }
  EXPECT_EQ(draws.size(), 2 * 2 * 12);
}

TEST(Map, DrawsFollowTheKeyAndNotThePosition) {
  const auto draws_of = [](const Strings& keys) {
    return ReadRows(
        FromVector(std::vector<float>(keys.size()), {.keys = keys})
            .Map("value", [](float, Random& r) { return r.Below(1 << 30); }));
  };
  EXPECT_EQ(draws_of({"a", "b"})[1], draws_of({"b"})[0]);
}

TEST(Map, PlansARandomArrayAtItsBound) {
  const auto some = [](Floats in, Random& random) {
    return Array<float, kAny>({random.Below(in.size() + 1)});
  };
  const Dataset sequences = Sequences({6, 6, 6, 6});
  EXPECT_THAT(sequences.Map("x", some), FailsWith("measured", "`bound`"));
  const Dataset data = sequences.Map("x", some, {.bound = 8}).Map("x", Double);
  EXPECT_THAT(data.Unbatch(), FailsWith("only bounded"));
  EXPECT_TRUE(CheckDataset(data.Batch(4), {.exact_plan = false}));
  const PlainBatch batch = Unwrap(TryBatches(data.Batch(4)))[0];
  EXPECT_EQ(batch.shapes[0], (Shape{4, 8}));
  for (const PlainRecord& row : batch.rows)
    EXPECT_LE(row.fields[0].extents[0], 6);
  EXPECT_THAT(TryBatches(sequences.Map("x", some, {.bound = 1}).Repeat(9)),
              FailsWith("length<=1"));
}

TEST(Op, MakesTheSameDrawInPlanningAsInLoading) {
  const Dataset data =
      Sequences({9, 20, 3, 14, 8}).Map("x", std::make_shared<RandomTruncate>());
  EXPECT_TRUE(CheckDataset(data.BucketByLength({.field = "x", .budget = 24})));
  EXPECT_THAT(data.BucketByLength({.field = "x", .budget = 19}).Open(),
              FailsWith("record \"1\"", "length 20"));
  EXPECT_THAT(data.Filter("x", [](const Shape&) { return true; }),
              FailsWith("differs between epochs"));

  const Dataset steps = data.Unbatch();
  EXPECT_TRUE(CheckDataset(steps.Repeat(2).Shuffle().Batch(16)));
  const Loader loader = Unwrap(steps.Open());
  std::set<int64_t> sizes;
  for (int epoch = 0; epoch < 8; ++epoch) sizes.insert(loader.steps(epoch));
  EXPECT_GT(sizes.size(), 1);
  EXPECT_THAT(Mix({steps}, {.weights = {1}, .size = 4}).Open(),
              FailsWith("differs between epochs"));
}

TEST(Sources, GiveTheirRecords) {
  EXPECT_EQ(Range(3).spec().ToString(), "index: i64[] in [0, 3)");
  EXPECT_TRUE(CheckDataset(Range(3), {.records = PlainIndices({0, 1, 2})}));
  EXPECT_EQ(FromVector(std::vector<int16_t>{3, 7}).spec().ToString(),
            "value: i16[] in [3, 8)");
  EXPECT_THAT(FromVector(std::vector{3, 7}, {.range = ValueRange{0, 7}}),
              FailsWith("record 1", "value 7"));
  EXPECT_THAT(FromVector(std::vector{3, 7}, {.keys = {"a"}}),
              FailsWith("2 records", "1 key"));

  std::vector images(2, Array<uint8_t, kAny, kAny>({1, 2}));
  images[1] = Array<uint8_t, kAny, kAny>({2, 1});
  images[0](0, 1) = images[1](1, 0) = 9;
  EXPECT_TRUE(CheckDataset(FromVector(images).Batch(2),
                           {.records = Records{{"0", {{{1, 2}, {0, 9}}}},
                                               {"1", {{{2, 1}, {0, 9}}}}}}));
}

TEST(FromFunction, PlansFromExtentsAlone) {
  std::atomic<int> loads = 0;
  const auto ramps = Ramps({1, 2, 3});
  const Dataset data =
      FromFunction(3,
                   [&](int64_t i, View<float, kAny> out) {
                     ++loads;
                     std::ranges::copy(ramps[i], out.begin());
                   },
                   {.fields = "x",
                    .extents = [](int64_t i) { return Shape{i + 1}; },
                    .rate = 8000});
  EXPECT_EQ(Unwrap(data.Open()).spec().ToString(),
            "x: f32[length<=3] at 8000 Hz");
  EXPECT_EQ(loads, 0);
  EXPECT_TRUE(
      CheckDataset(data.Batch(2), {.records = PlainSequences({1, 2, 3})}));
}

TEST(Select, NeverLoadsTheOtherFields) {
  const Dataset data = Range(2).Map("index",
                                    [](int64_t) -> absl::StatusOr<float> {
                                      return absl::InternalError("loaded");
                                    },
                                    {.into = "other"});
  EXPECT_TRUE(CheckDataset(data.Batch(2).Rename("index", "i").Select("i"),
                           {.records = PlainIndices({0, 1})}));
  EXPECT_THAT(data.Rename("index", "other"), FailsWith("\"other\" already"));
  EXPECT_THAT(data.Select({"index", "index"}), FailsWith("twice"));
}

TEST(Cache, LoadsEachRecordOnceWithinItsCap) {
  std::atomic<int> loads = 0;
  const Dataset data = Sequences(std::vector(10, 1000))
                           .Map("x", [&](Floats in, View<float, kAny> out) {
                             ++loads;
                             std::ranges::copy(in, out.begin());
                           });
  ReadRows(data.Cache().Repeat(3), {.threads = 1});
  EXPECT_EQ(loads.exchange(0), 10);
  const Dataset capped = data.Cache({.max_bytes = 18000}).Repeat(3);
  EXPECT_GT(
      ReportAfterEpoch(capped, {.threads = 1}).Total("bytes beyond the cache"),
      22000);
  EXPECT_EQ(loads, 4 + 3 * 6);
  EXPECT_EQ(ReadRows(capped), ReadRows(data.Repeat(3)));
  EXPECT_TRUE(CheckDataset(Sequences({3, 1, 2}).Cache().Shuffle().Batch(2),
                           {.records = PlainSequences({3, 1, 2})}));
}

TEST(Cache, IsRefusedAfterARandomStageUnlessAskedFor) {
  const Dataset random =
      Sequences({30, 20}).Map("x", std::make_shared<RandomTruncate>());
  EXPECT_THAT(random.Cache().Repeat(2),
              FailsWith("\"x\" is random", "freeze_random"));
  const Dataset frozen = random.Cache({.freeze_random = true});
  EXPECT_TRUE(CheckDataset(frozen.Batch(2),
                           {.records = ReadRows(frozen, {.seed = 5})}));
}

}  // namespace
}  // namespace shapeline::testing
