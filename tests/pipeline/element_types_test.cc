// f16, bf16 and bool in the pipeline's own interface.
#include <dlpack/dlpack.h>

#include <stdexcept>

#include "shapeline/pipeline/dlpack.h"
#include "shapeline/testing/matchers.h"
#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

// Its value is in stored indexes.
static_assert(static_cast<int>(DType::kString) == 9);

struct TenOverloads {
  int operator()(std::type_identity<uint8_t>) const { return 0; }
  int operator()(std::type_identity<int8_t>) const { return 1; }
  int operator()(std::type_identity<uint16_t>) const { return 2; }
  int operator()(std::type_identity<int16_t>) const { return 3; }
  int operator()(std::type_identity<uint32_t>) const { return 4; }
  int operator()(std::type_identity<int32_t>) const { return 5; }
  int operator()(std::type_identity<uint64_t>) const { return 6; }
  int operator()(std::type_identity<int64_t>) const { return 7; }
  int operator()(std::type_identity<float>) const { return 8; }
  int operator()(std::type_identity<std::string>) const { return 9; }
};

TEST(VisitDType, KeepsItsTenTypesAndThrowsForOthers) {
  for (int index = 0; index < 10; ++index) {
    EXPECT_EQ(VisitDType(static_cast<DType>(index), TenOverloads()), index);
  }
  const auto doubled = []<typename T>(std::type_identity<T>) {
    T value = {};
    if constexpr (!std::is_same_v<T, std::string>) ++value *= 2;
    return value != T();
  };
  EXPECT_TRUE(VisitDType(DType::kF32, doubled));
  for (const DType dtype : {DType::kF16, DType::kBF16, DType::kBool}) {
    EXPECT_THAT([&] { VisitDType(dtype, doubled); },
                ::testing::ThrowsMessage<std::invalid_argument>(
                    HasSubstr("VisitAnyDType")));
  }
}

TEST(VisitAnyDType, VisitsEveryType) {
  std::ostringstream found;
  for (int index = 7; index <= static_cast<int>(DType::kBool); ++index) {
    const auto dtype = static_cast<DType>(index);
    VisitAnyDType(dtype, [&]<typename T>(std::type_identity<T>) {
      found << kDTypeOf<T> << (IsInteger(dtype) ? ":int" : "")
            << (IsFloatingPoint(dtype) ? ":float " : " ");
    });
  }
  EXPECT_EQ(found.str(), "i64:int f32:float string f16:float bf16:float bool ");
}

// T[length]: {1, 0, 1} and {1}.
template <typename T>
Dataset OnesAndZeros() {
  std::vector<Array<T, kAny>> records;
  records.emplace_back(Shape{3})(2) = T(1);
  records.emplace_back(Shape{1});
  for (auto& record : records) record(0) = T(1);
  return FromVector(records, {.field = "x"});
}

template <typename T>
class NarrowField : public ::testing::Test {};
using NarrowFieldTypes = ::testing::Types<Float16, BFloat16, bool>;
TYPED_TEST_SUITE(NarrowField, NarrowFieldTypes, );

TYPED_TEST(NarrowField, IsBatchedCachedAndBound) {
  const Dataset data = OnesAndZeros<TypeParam>().Cache().Batch(2);
  EXPECT_EQ(data.spec().fields[0].range, std::nullopt);
  EXPECT_TRUE(CheckDataset(
      data, {.records = Records{{"0", {PlainField::Sequence({1, 0, 1})}},
                                {"1", {PlainField::Sequence({1})}}}}));
  Loader loader = Unwrap(data.Open());
  const auto x = Unwrap(loader.Bind<TypeParam, kAny, kAny>("x"));
  const Batch batch = Unwrap(loader.NextEpoch().First());
  EXPECT_EQ(std::vector<float>(batch[x].begin(), batch[x].end()),
            (std::vector<float>{1, 0, 1, 1, 0, 0}));
  EXPECT_THAT((loader.Bind<uint8_t, kAny, kAny>("x")), FailsWith("u8"));
}

TYPED_TEST(NarrowField, PassesThroughFunctions) {
  const Dataset data =
      OnesAndZeros<TypeParam>()
          .Map("x",
               [](View<const TypeParam, kAny> in, View<TypeParam> out) {
                 out() = TypeParam(in.size() > 1);
               })
          .Map("x", [](TypeParam x) { return x + 0.5F; });
  EXPECT_THAT(ReadRows(data),
              ElementsAre(PlainRecord{"0", {PlainField::Scalar(1.5)}},
                          PlainRecord{"1", {PlainField::Scalar(0.5)}}));
}

TEST(ReturnedScalars, KeepTheirTypeExceptForBool) {
  const Dataset halves = FromVector(std::vector{Float16(0.5)});
  EXPECT_EQ(halves.Map("value", [](Float16 x) { return BFloat16(x * 2); })
                .spec()
                .ToString(),
            "value: bf16[]");
  EXPECT_EQ(
      halves.Map("value", [](Float16 x) { return x > 0; }).spec().ToString(),
      "value: u8[]");
}

TEST(FromVector, UnpacksVectorsOfBool) {
  const Dataset flags = FromVector(std::vector{false, true});
  EXPECT_EQ(flags.spec().ToString(), "value: bool[]");
  EXPECT_EQ(ReadRows(flags), PlainIndices({0, 1}));
  const std::vector<std::vector<bool>> masks = {{true, false, true}, {true}};
  EXPECT_EQ(ReadRows(FromVector(masks)), ReadRows(OnesAndZeros<bool>()));
}

TEST(Dlpack, HasCodesForNarrowTypes) {
  const auto type = [](const Dataset& data) {
    return Unwrap(ToDlpack(FirstBatch(data.Batch(2)), "x"))->dl_tensor.dtype;
  };
  using ::testing::FieldsAre;
  EXPECT_THAT(type(OnesAndZeros<Float16>()), FieldsAre(2, 16, 1));
  EXPECT_THAT(type(OnesAndZeros<BFloat16>()), FieldsAre(4, 16, 1));
  EXPECT_THAT(type(OnesAndZeros<bool>()), FieldsAre(6, 8, 1));
}

}  // namespace
}  // namespace shapeline::testing
