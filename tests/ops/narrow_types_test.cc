// Every op either works on f16, bf16 and bool, or refuses them at Build.
#include <bit>
#include <cmath>

#include "shapeline/shapeline.h"
#include "tests/ops/op_test_util.h"

namespace shapeline::testing {
namespace {

Dataset CastTo(const Dataset& data, DType to, bool saturate = false) {
  return data.Map("x", Cast({.to = to, .saturate = saturate}));
}

// One record with each of the 65,536 values that `keep` accepts.
template <typename T>
Dataset AllPatterns(const std::function<bool(float)>& keep) {
  std::vector<std::vector<T>> records(1);
  for (uint32_t bits = 0; bits <= 0xFFFF; ++bits) {
    if (keep(T::FromBits(bits))) records[0].push_back(T::FromBits(bits));
  }
  return FromVector(records, {.field = "x"});
}

// Expects `expected(x)` for each x, with the sign of zero.
void ExpectCast(const Dataset& from, const Dataset& to,
                const std::function<double(double)>& expected) {
  const Numbers in = Result(from).numbers;
  const Numbers out = Result(to).numbers;
  ASSERT_EQ(in.size(), out.size());
  ASSERT_GT(in.size(), 60000);
  for (size_t i = 0; i < in.size(); ++i) {
    if (std::isnan(in[i]) && std::isnan(out[i])) continue;
    ASSERT_EQ(std::bit_cast<uint64_t>(out[i]),
              std::bit_cast<uint64_t>(expected(in[i])))
        << in[i];
  }
}

template <typename T, typename Other>
void ExpectCastsOfAllPatterns() {
  const Dataset all = AllPatterns<T>([](float) { return true; });
  const Dataset wide = CastTo(all, DType::kF32);
  ExpectCast(all, wide, std::identity());
  ExpectCast(all, CastTo(wide, kDTypeOf<T>), std::identity());
  ExpectCast(all, CastTo(all, kDTypeOf<Other>, true), [](double x) -> double {
    const double most = std::numeric_limits<Other>::max();
    return Other(std::isinf(x) ? x : std::clamp(x, -most, most));
  });
  const Dataset numbers =
      AllPatterns<T>([](float x) { return !std::isnan(x); });
  ExpectCast(numbers, CastTo(numbers, DType::kI16, true), [](double x) {
    return static_cast<int>(std::clamp(std::nearbyint(x), -32768.0, 32767.0));
  });
  ExpectCast(numbers, CastTo(numbers, DType::kBool, true),
             [](double x) { return x != 0; });
  ExpectCast(numbers, numbers.Map("x", Scale({.add = 1})),
             [](double x) { return static_cast<float>(x) + 1; });
}

TEST(Cast, ConvertsEverySixteenBitPattern) {
  ExpectCastsOfAllPatterns<Float16, BFloat16>();
  ExpectCastsOfAllPatterns<BFloat16, Float16>();
}

TEST(Cast, RefusesWhatWouldRoundToInfinity) {
  EXPECT_THAT(
      Result(CastTo(Clip({65519, 2049, 2051, -INFINITY}), DType::kF16)).numbers,
      ElementsAre(65504, 2048, 2052, -INFINITY));
  EXPECT_THAT(TryBatches(CastTo(Clip({65520}), DType::kF16)),
              FailsWith("f16 cannot hold the value 65520", "`saturate`"));
  EXPECT_THAT(TryBatches(CastTo(Clip({-3.4e38F}), DType::kBF16)),
              FailsWith("bf16 cannot hold"));
  EXPECT_THAT(CastTo(Range(65520, {"x"}), DType::kF16), IsOk());
  EXPECT_THAT(CastTo(Range(65521, {"x"}), DType::kF16),
              FailsWith("f16 cannot hold"));
  EXPECT_EQ(CastTo(Range(65521, {"x"}), DType::kF16, true).spec().ToString(),
            "x: f16[]");
}

TEST(Cast, TakesOnlyZeroAndOneForBoolUnlessItSaturates) {
  const Dataset flags = CastTo(Clip({0, 1, -0.0F}), DType::kBool);
  EXPECT_THAT(Result(flags).numbers, ElementsAre(0, 1, 0));
  EXPECT_THAT(TryBatches(CastTo(Clip({0.25}), DType::kBool)),
              FailsWith("bool cannot hold the value 0.25", "`saturate`"));
  EXPECT_THAT(TryBatches(CastTo(Clip({NAN}), DType::kBool, true)),
              FailsWith("nan"));
  EXPECT_THAT(CastTo(Range(3, {"x"}), DType::kBool),
              FailsWith("bool cannot hold"));
  EXPECT_THAT(Result(CastTo(flags, DType::kI32).Map("x", OneHot())).numbers,
              ElementsAre(1, 0, 0, 1, 1, 0));
}

class NarrowType : public ::testing::TestWithParam<DType> {};
INSTANTIATE_TEST_SUITE_P(, NarrowType,
                         ::testing::Values(DType::kF16, DType::kBF16,
                                           DType::kBool),
                         ::testing::PrintToStringParamName());

TEST_P(NarrowType, IsMovedAsF32Is) {
  std::vector<float> pattern(25);
  for (size_t i = 0; i < pattern.size(); ++i)
    pattern[i] = i * i % 7 < 2 ? 1 : 0;
  const Dataset square = Clip(pattern).Map("x", Reshape({.shape = {5, 5}}));
  const Dataset narrow = CastTo(square, GetParam());
  for (const OpPtr& op :
       {Pad({.axis = 1, .before = 2, .after = 1, .value = 1}),
        Slice({.axis = 1, .begin = 1, .end = -1}), Transpose(), Reshape(),
        Stack(),
        CenterCrop({.height = 3, .width = 7, .undersized = Undersized::kPad}),
        TrimToMultiple({.multiple = 2}),
        Frame({.length = 2, .tail = Tail::kPad}),
        Resize({.enlarge = 2, .method = Interpolation::kNearest}),
        Scale({.add = 2})}) {
    SCOPED_TRACE(op->Describe());
    EXPECT_TRUE(CheckDataset(narrow.Map("x", op),
                             {.records = ReadRows(square.Map("x", op))}));
  }
  const auto shifted = [](const Dataset& data) {
    return ReadRows(
        data.Map("x", ShiftTargets({.start = 1}), {.into = {"x", "y"}}));
  };
  EXPECT_EQ(shifted(narrow), shifted(square));
  // One draw moves both fields alike.
  const Dataset both =
      square.Repeat(8).Map("x", Cast({.to = GetParam()}), {.into = "y"});
  for (const OpPtr& op : {PairedRandomCrop({.height = 3, .width = 2}),
                          RandomFlip({.vertical = true}), RandomRotate90()}) {
    for (const PlainRecord& record : ReadRows(both.Map({"x", "y"}, op))) {
      EXPECT_EQ(record.fields[0], record.fields[1]) << op->Describe();
    }
  }
}

TEST_P(NarrowType, IsRefusedByOpsThatCompute) {
  const std::string name = ::testing::PrintToString(GetParam()) + '[';
  const Dataset audio = CastTo(Clip({0, 1}), GetParam());
  for (const OpPtr& op :
       {AddNoise(), LogMel(), Stft(), Normalize(), OneHot({.classes = 2}),
        RandomSpeed(), Resample({.rate = 8000})}) {
    EXPECT_THAT(audio.Map("x", op), FailsWith("found x: " + name));
  }
  const Dataset image = CastTo(Grids({{2, 2}}), GetParam(), true);
  EXPECT_THAT(image.Map("x", SpecAugment()), FailsWith(name));
  EXPECT_THAT(image.Map("x", Resize({.enlarge = 2})),
              FailsWith(name, "Cast it to f32"));
}

TEST_P(NarrowType, RefusesPaddingThatDoesNotFit) {
  const Dataset data = CastTo(Clip({1}), GetParam());
  EXPECT_THAT(data.Map("x", Pad({.after = 1, .value = 1e39})),
              FailsWith("cannot hold the value 1e+39"));
  const Dataset masked = data.Map("x", Pad({.after = 1, .value = -HUGE_VAL}));
  if (GetParam() == DType::kBool) {
    EXPECT_THAT(masked, FailsWith("cannot hold"));
    EXPECT_THAT(data.Map("x", ShiftTargets({.start = 2}), {.into = {"x", "y"}}),
                FailsWith("cannot hold the value 2"));
  } else {
    EXPECT_THAT(Result(masked).numbers, ElementsAre(1, -HUGE_VAL));
  }
}

}  // namespace
}  // namespace shapeline::testing
