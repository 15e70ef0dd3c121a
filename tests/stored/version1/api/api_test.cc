// Uses release 1's API in ways that a redesign might break.
#include <gtest/gtest.h>
#include <shapeline/shapeline.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <source_location>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace {

namespace sl = shapeline;
namespace nn = shapeline::nn;

// A helper that blames its caller's line.
sl::Dataset SelectMissing(sl::Where where = sl::Where::current()) {
  return sl::Range(3, {}, where).Select("missing", where);
}

sl::Dataset SelectMissingAt(
    const std::source_location& location = std::source_location::current()) {
  return sl::Range(3).Select("missing", location);
}

bool Blames(const sl::Dataset& dataset, int line) {
  return std::string(dataset.status().message())
             .find("api_test.cc:" + std::to_string(line)) != std::string::npos;
}

TEST(ReleasedApi, WhereIsTheCallersLine) {
  EXPECT_TRUE(Blames(SelectMissing(), __LINE__));
  EXPECT_TRUE(Blames(SelectMissingAt(), __LINE__));
}

TEST(ReleasedApi, WhereConvertsToAndFromSourceLocation) {
  const std::source_location location = std::source_location::current();
  const sl::Where where = location;
  const std::source_location back = where;
  EXPECT_EQ(back.line(), location.line());
  EXPECT_EQ(where.line(), location.line());
  EXPECT_EQ(where.column(), location.column());
  EXPECT_STREQ(where.file_name(), location.file_name());
  EXPECT_STREQ(where.function_name(), location.function_name());
  EXPECT_TRUE(Blames(SelectMissingAt(where), location.line()));

  constexpr int kLine = __LINE__ + 1;
  constexpr sl::Where kHere = sl::Where::current();
  constexpr std::source_location kConverted = kHere;
  constexpr sl::Where kNowhere;
  static_assert(kHere.line() == kLine && kConverted.line() == kLine);
  static_assert(kNowhere.line() == 0);
  EXPECT_TRUE(Blames(SelectMissing(kHere), kLine));
}

constexpr sl::DType kNumberTypes[] = {
    sl::DType::kU8,  sl::DType::kI8,  sl::DType::kU16,
    sl::DType::kI16, sl::DType::kU32, sl::DType::kI32,
    sl::DType::kU64, sl::DType::kI64, sl::DType::kF32};

TEST(ReleasedApi, AGenericVisitorDoesArithmetic) {
  for (const sl::DType dtype : kNumberTypes) {
    sl::Tensor tensor(dtype, {2});
    const double result =
        sl::VisitDType(dtype, [&]<typename T>(std::type_identity<T>) {
          if constexpr (std::is_same_v<T, std::string>) {
            return -1.0;
          } else {
            static_assert(std::is_arithmetic_v<T>);
            const sl::View<T, 2> values = tensor.ref().As<T, 2>();
            values(0) = 3;
            values(1) += static_cast<T>(values(0) * 4 / 2 - 1);
            return values(0) < values(1) ? values(1) + 0.5 : 0.0;
          }
        });
    EXPECT_EQ(result, 5.5) << dtype;
  }
}

struct TenOverloads {
  constexpr int operator()(std::type_identity<uint8_t>) const { return 0; }
  constexpr int operator()(std::type_identity<int8_t>) const { return 1; }
  constexpr int operator()(std::type_identity<uint16_t>) const { return 2; }
  constexpr int operator()(std::type_identity<int16_t>) const { return 3; }
  constexpr int operator()(std::type_identity<uint32_t>) const { return 4; }
  constexpr int operator()(std::type_identity<int32_t>) const { return 5; }
  constexpr int operator()(std::type_identity<uint64_t>) const { return 6; }
  constexpr int operator()(std::type_identity<int64_t>) const { return 7; }
  constexpr int operator()(std::type_identity<float>) const { return 8; }
  constexpr int operator()(std::type_identity<std::string>) const { return 9; }
};

TEST(ReleasedApi, AVisitorOverloadsExactlyTenTypes) {
  for (int i = 0; i < 9; ++i) {
    EXPECT_EQ(sl::VisitDType(kNumberTypes[i], TenOverloads()), i);
    EXPECT_EQ(static_cast<int>(kNumberTypes[i]), i);
  }
  static_assert(sl::VisitDType(sl::DType::kString, TenOverloads()) == 9);
  static_assert(static_cast<int>(sl::DType::kString) == 9);
  static_assert(sl::kDTypeOf<int16_t> == sl::DType::kI16);
  static_assert(sl::ElementBytes(sl::DType::kU64) == 8);
}

// As by a user who keeps the five numbers in a checkpoint of their own.
TEST(ReleasedApi, AStateIsBuiltMemberByMember) {
  const sl::Dataset data = sl::Range(20).Shuffle().Batch(4);
  sl::Loader first = data.Open({.seed = 7}).value();
  sl::Epoch epoch = first.NextEpoch();
  const sl::LoaderState saved = epoch.Next()->value().state();
  const std::vector<std::string> next_keys = epoch.Next()->value().keys();

  sl::LoaderState assigned;
  assigned.seed = saved.seed;
  assigned.epoch = saved.epoch;
  assigned.consumed = saved.consumed;
  assigned.graph_fingerprint = saved.graph_fingerprint;
  assigned.data_fingerprint = saved.data_fingerprint;
  const sl::LoaderState designated = {
      .seed = 7,
      .epoch = 0,
      .consumed = 1,
      .graph_fingerprint = saved.graph_fingerprint,
      .data_fingerprint = saved.data_fingerprint};
  const sl::LoaderState positional = {7, 0, 1, saved.graph_fingerprint,
                                      saved.data_fingerprint};
  for (const sl::LoaderState& state : {assigned, designated, positional}) {
    EXPECT_TRUE(state == saved);
    EXPECT_TRUE(sl::LoaderState::Parse(state.Serialize()).value() == state);
    sl::Loader second = data.Open().value();
    ASSERT_EQ(second.Resume(state), absl::OkStatus());
    EXPECT_EQ(second.NextEpoch().First().value().keys(), next_keys);
  }
}

sl::Batch Rows() {
  sl::Array<float, 2, 1> x({2, 1});
  x(0, 0) = 1;
  x(1, 0) = -1;
  return sl::Batch::FromTensors({.fields = {{"x", x.tensor()}}}).value();
}

sl::Epoch Repeated(const sl::Batch& batch, int count) {
  return sl::Epoch([batch, count]() mutable -> sl::Epoch::Item {
    if (count-- == 0) return std::nullopt;
    return batch;
  });
}

TEST(ReleasedApi, AnEpochIsBuiltFromAFunction) {
  int64_t rows = 0;
  for (const absl::StatusOr<sl::Batch>& batch : Repeated(Rows(), 3)) {
    rows += batch.value().rows();
  }
  EXPECT_EQ(rows, 6);

  sl::Epoch failing([] { return sl::Epoch::Item(absl::DataLossError("no")); });
  EXPECT_FALSE(failing.Next()->ok());
  EXPECT_FALSE(failing.Next().has_value());
}

class OwnSource : public sl::BatchSource {
 public:
  const sl::Spec& spec() const override { return batch_.spec(); }
  sl::Epoch NextEpoch() override { return Repeated(batch_, 3); }
  sl::Report report() const override { return {}; }

 private:
  sl::Batch batch_ = Rows();
};

TEST(ReleasedApi, ABatchSourceSubclassTrains) {
  OwnSource source;
  const sl::Batch batch = source.NextEpoch().First().value();
  EXPECT_EQ((batch[source.Bind<float, sl::kAny, 1>("x").value()](1, 0)), -1);

  nn::Model model(source.spec());
  const nn::Value x = model.Input("x");
  model.Minimize(nn::MeanSquaredError(),
                 model.Apply(nn::Dense({.units = 1}), x), x);
  nn::Trainer trainer =
      nn::Trainer::Create(model, nn::CpuDevice().value(),
                          {.optimizer = nn::Adam({.rate = 0.1})})
          .value();
  EXPECT_EQ(trainer.Fit(source, {.epochs = 2}).value().steps, 6);
}

// It and its kernel override every method that there is.
class Twice : public sl::Op {
 public:
  std::string Describe() const override { return "Twice"; }

  sl::OpTraits traits() const override {
    return {1, sl::Sizing::kRule, false, false, false, "1"};
  }

  absl::StatusOr<std::vector<sl::FieldSpec>> OutputSpecs(
      absl::Span<const sl::FieldSpec> inputs) const override {
    absl::Status fits = inputs[0].Expect(sl::DType::kI32, {sl::kAny});
    if (!fits.ok()) return fits;
    return std::vector<sl::FieldSpec>{
        {.dtype = sl::DType::kI32, .axes = {sl::Axis::Variable("twice")}}};
  }

  absl::Status Check(sl::CheckCall& call) const override {
    call.drop = call.extents[0][0] < 2;
    if (call.drop) call.counts.Add("short records dropped");
    return absl::OkStatus();
  }

  absl::Status Extents(const sl::ExtentsCall& call) const override {
    call.outputs[0] = {2 * call.extents[0][0]};
    return absl::OkStatus();
  }

  std::unique_ptr<sl::Kernel> MakeKernel(
      absl::Span<const sl::FieldSpec>) const override {
    return std::make_unique<TwiceKernel>();
  }

 private:
  class TwiceKernel : public sl::Kernel {
    absl::Status Run(sl::KernelCall& call) override {
      const auto in = call.input(0).As<int32_t, sl::kAny>();
      const auto out = call.output(0).As<int32_t, sl::kAny>();
      for (int64_t i = 0; i < out.size(); ++i) out(i) = in(i / 2);
      return absl::OkStatus();
    }

    absl::Status Measure(sl::KernelCall& call, sl::Counts&) override {
      call.SetExtents(0, {2 * call.input(0).shape[0]});
      return absl::OkStatus();
    }
  };
};

TEST(ReleasedApi, AnOpSubclassMaps) {
  const sl::OpPtr op = std::make_shared<Twice>();
  sl::Loader loader =
      sl::FromVector(std::vector<std::vector<int32_t>>{{9}, {4, 5}})
          .Map("value", op)
          .Open()
          .value();
  const sl::Batch batch = loader.NextEpoch().First().value();
  const auto values = batch.tensor("value").value().As<int32_t, sl::kAny>();
  EXPECT_EQ(std::vector(values.begin(), values.end()),
            (std::vector{4, 4, 5, 5}));
  EXPECT_EQ(loader.report().Total("short records dropped"), 1);
}

}  // namespace
