#include "shapeline/ops/cast.h"

#include <cmath>

#include "shapeline/ops/one_hot.h"
#include "tests/ops/op_test_util.h"

namespace shapeline::testing {
namespace {

TEST(Cast, RoundsAndRefusesWhatDoesNotFit) {
  const OpPtr to_bytes = Cast({.to = DType::kU8});
  EXPECT_THAT(
      Result(Clip({-0.4F, 0.5, 1.5, 254.6F}).Map("x", to_bytes)).numbers,
      ElementsAre(0, 0, 2, 255));
  EXPECT_THAT(TryBatches(Clip({255.5}).Map("x", to_bytes)),
              FailsWith("u8 cannot hold the value 255.5", "`saturate`"));
  EXPECT_THAT(TryBatches(Clip({0x1p31F}).Map("x", Cast({.to = DType::kI32}))),
              FailsWith("cannot hold"));
}

TEST(Cast, SaturatesOnRequestButNeverNaN) {
  const OpPtr clamp = Cast({.to = DType::kI8, .saturate = true});
  EXPECT_THAT(Result(Clip({-INFINITY, -129, 3, 1e30F}).Map("x", clamp)).numbers,
              ElementsAre(-128, -128, 3, 127));
  EXPECT_THAT(TryBatches(Clip({NAN}).Map("x", clamp)), FailsWith("nan"));
  EXPECT_EQ(Range(300).Map("index", clamp).spec().ToString(),
            "index: i8[] in [0, 128)");
}

TEST(Cast, ChecksARangeWhenItIsBuilt) {
  const OpPtr narrow = Cast({.to = DType::kU16});
  EXPECT_EQ(Range(65536).Map("index", narrow).spec().ToString(),
            "index: u16[] in [0, 65536)");
  EXPECT_THAT(Range(65537).Map("index", narrow),
              FailsWith("u16 cannot hold", "65537"));
  EXPECT_TRUE(
      CheckDataset(Range(3).Map("index", Cast({.to = DType::kF32})).Batch(2),
                   {.records = PlainIndices({0, 1, 2})}));
}

TEST(Scale, GivesFloats) {
  const Dataset data =
      FromVector(std::vector<std::vector<uint8_t>>{{0, 255}, {}})
          .Map("value", Scale({.multiply = 2, .divide = 255, .add = -1}));
  EXPECT_EQ(data.spec().fields[0].range, std::nullopt);
  EXPECT_THAT(Result(data).numbers, ElementsAre(-1, 1));
  EXPECT_TRUE(CheckDataset(data.Batch(2)));
  EXPECT_THAT(Clip({1}).Map("x", Scale({.divide = 0})), FailsWith("`divide`"));
}

TEST(OneHot, TakesItsWidthFromTheRange) {
  const Dataset ids = FromVector(std::vector<std::vector<int>>{{2, 0}, {}});
  EXPECT_EQ(Result(ids.Map("value", OneHot())),
            (PlainField{{2, 3}, {0, 0, 1, 1, 0, 0}}));
  EXPECT_TRUE(CheckDataset(ids.Map("value", OneHot({.classes = 4})).Batch(2)));
  EXPECT_THAT(ids.Map("value", OneHot({.classes = 2})),
              FailsWith("[0, 3)", "2 classes"));
  const Dataset unranged = Clip({2}).Map("x", Cast({.to = DType::kI32}));
  EXPECT_THAT(unranged.Map("x", OneHot()), FailsWith("`classes`"));
  EXPECT_THAT(TryBatches(unranged.Map("x", OneHot({.classes = 2}))),
              FailsWith("id 2 is not in [0, 2)"));
}

}  // namespace
}  // namespace shapeline::testing
