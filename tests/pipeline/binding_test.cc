// What a binding for another language builds graphs with.
#include "shapeline/pipeline/stream.h"
#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

TEST(Where, CanBeMadeAtRunTime) {
  Where where;
  {
    const std::string file = std::string("/home/") + "train.py";
    where = Where(file, 12);
  }
  EXPECT_THAT(Range(3).Take(-1, where), FailsWith("Take(-1) at train.py:12:"));
  EXPECT_EQ(Where::current().line(), __LINE__);
}

absl::Status Reverse(KernelCall& call) {
  const Floats in = call.input(0).As<float, kAny>();
  std::reverse_copy(in.begin(), in.end(),
                    call.output(0).As<float, kAny>().begin());
  return absl::OkStatus();
}

TEST(DynamicFunction, GivesOutputsLikeItsInputsByDefault) {
  const Dataset data =
      Sequences({2, 3}).Map("x", DynamicFunction{Reverse}, {.into = "y"});
  const std::vector<FieldSpec>& fields = data.spec().fields;
  EXPECT_EQ(fields[1].ToString(), "y: f32[length] at 16000 Hz");
  EXPECT_TRUE(fields[1].axes[0].SameAs(fields[0].axes[0]));
  EXPECT_THAT(ReadRows(data)[1].fields[1].numbers, ElementsAre(103, 102, 101));
  EXPECT_TRUE(CheckDataset(data.Batch(2)));
}

TEST(DynamicFunction, GivesTheBatchesAndTheStateOfATypedOne) {
  const DynamicFunction dynamic = {
      .run =
          [](KernelCall& call) {
            call.SetExtents(
                0, {call.random().Below(call.input(0).As<int64_t>()() + 1)});
            std::ranges::fill(call.output(0).As<int32_t, kAny>(), 0);
            return absl::OkStatus();
          },
      .inputs = {{DType::kI64, {}}},
      .outputs = {{DType::kI32, {kAny}}},
      .random = true,
      .sets_extents = true};
  const auto typed = [](int64_t i, Random& random) {
    return Array<int32_t, kAny>({random.Below(i + 1)});
  };
  Loader one =
      Unwrap(Range(9).Map("index", dynamic, {.bound = 9}).Batch(4).Open());
  Loader other =
      Unwrap(Range(9).Map("index", typed, {.bound = 9}).Batch(4).Open());
  EXPECT_EQ(NextBatches(one), NextBatches(other));
  EXPECT_EQ(one.state().Serialize(), other.state().Serialize());
  EXPECT_THAT(Sequences({1}).Map("x", dynamic), FailsWith("expected i64[]"));
  EXPECT_THAT(Range(9).Map("index", dynamic), FailsWith("declare a `bound`"));
  EXPECT_THAT(Range(9).Map("index", DynamicFunction()), FailsWith("is empty"));
}

TEST(DynamicFunction, IsASourceWithMeasuredOrDeclaredExtents) {
  DynamicFunction load = {
      .run =
          [](KernelCall& call) {
            call.SetExtents(0, {call.input(0).As<int64_t>()() + 1});
            std::ranges::fill(call.output(0).As<float, kAny>(), 7);
            return absl::OkStatus();
          },
      .sets_extents = true};
  EXPECT_THAT(FromFunction(2, load),
              FailsWith("declare the function's `outputs`"));
  load.outputs = {{DType::kF32, {kAny}}};
  const Records expected = {{"0", {PlainField::Sequence({7})}},
                            {"1", {PlainField::Sequence({7, 7})}}};
  EXPECT_EQ(ReadRows(FromFunction(2, load)), expected);
  EXPECT_EQ(ReadRows(FromFunction(
                2, load, {.extents = [](int64_t i) { return Shape{i + 1}; }})),
            expected);
}

absl::StatusOr<bool> StartsAbove100(absl::Span<const TensorRef> fields) {
  return fields.back().As<float, kAny>()(0) > 100;
}

TEST(Filter, TakesAnyFieldsWithoutTemplates) {
  const Dataset data = Zip({Range(3), Sequences({2, 5, 3})});
  EXPECT_THAT(ReadKeys(data.FilterValues({"index", "x"}, StartsAbove100)),
              ElementsAre("1", "2"));
  EXPECT_THAT(ReadKeys(data.FilterExtents({"index", "x"},
                                          [](absl::Span<const Shape> fields) {
                                            return fields[0].rank() == 0 &&
                                                   fields[1][0] < 5;
                                          })),
              ElementsAre("0", "2"));
}

TEST(Stream, TakesFunctionsWithoutTemplates) {
  const Stream stream =
      FromGenerator({{.name = "x", .axes = {2}}}, [](Emitter& out) {
        Array<float, 2> pair({2});
        for (const float last : {50.0F, 150.0F}) {
          pair(1) = last;
          out.Emit({pair.tensor()});
        }
        return absl::OkStatus();
      });
  EXPECT_EQ(ReadRows(stream.Map("x", DynamicFunction{Reverse})
                         .FilterValues("x", StartsAbove100)),
            (Records{{"1", {PlainField::Sequence({150, 0})}}}));
}

}  // namespace
}  // namespace shapeline::testing
