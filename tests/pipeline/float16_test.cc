#include "shapeline/pipeline/float16.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <limits>

#include "shapeline/pipeline/eigen.h"
#include "shapeline/pipeline/tensor.h"

namespace shapeline::testing {
namespace {

template <typename T>
class SixteenBits : public ::testing::Test {};
using SixteenBitTypes = ::testing::Types<Float16, BFloat16>;
TYPED_TEST_SUITE(SixteenBits, SixteenBitTypes, );

TYPED_TEST(SixteenBits, WidenAsInEigenAndNarrowBack) {
  using Theirs = detail::EigenScalar<TypeParam>;
  for (uint32_t pattern = 0; pattern <= 0xFFFF; ++pattern) {
    const auto bits = static_cast<uint16_t>(pattern);
    const float wide = TypeParam::FromBits(bits);
    const auto expected =
        static_cast<float>(Eigen::numext::bit_cast<Theirs>(bits));
    if (std::isnan(expected)) {
      ASSERT_TRUE(std::isnan(wide)) << bits;
      ASSERT_TRUE(std::isnan(static_cast<float>(TypeParam(wide)))) << bits;
      continue;
    }
    ASSERT_EQ(std::bit_cast<uint32_t>(wide), std::bit_cast<uint32_t>(expected));
    ASSERT_EQ(TypeParam(wide).bits(), bits);
    ASSERT_EQ(TypeParam(static_cast<double>(wide)).bits(), bits);
  }
}

// Checks the tie between each value and the next, and both its neighbours.
template <typename Narrow, typename Wide>
void ExpectNearestEven() {
  using Limits = std::numeric_limits<Narrow>;
  const int last = Limits::max().bits();
  for (int low = 0; low <= last; ++low) {
    const double below = Narrow::FromBits(low);
    const double above = low < last ? Narrow::FromBits(low + 1)
                                    : std::ldexp(1.0, Limits::max_exponent);
    for (const int sign : {0, 0x8000}) {
      const auto tie =
          static_cast<Wide>((below + above) / (sign == 0 ? 2 : -2));
      ASSERT_EQ(Narrow(tie).bits(), sign + low + low % 2) << tie;
      ASSERT_EQ(Narrow(std::nextafter(tie, Wide{0})).bits(), sign + low) << tie;
      ASSERT_EQ(Narrow(std::nextafter(tie, 2 * tie)).bits(), sign + low + 1)
          << tie;
    }
  }
}

TYPED_TEST(SixteenBits, RoundOnceToTheNearestEven) {
  ExpectNearestEven<TypeParam, float>();
  ExpectNearestEven<TypeParam, double>();
  ExpectNearestEven<TypeParam, long double>();
}

TYPED_TEST(SixteenBits, KeepNaNAndOverflowToInfinity) {
  // Its fraction lies wholly in the bits that are dropped.
  const auto faint_nan = std::bit_cast<float>(0x7F800001);
  EXPECT_TRUE(std::isnan(static_cast<float>(TypeParam(faint_nan))));
  EXPECT_EQ(TypeParam(-1e300), -INFINITY);
  EXPECT_EQ(TypeParam(std::numeric_limits<float>::max()), INFINITY);
  EXPECT_EQ(TypeParam(-1e-300).bits(), 0x8000);
  EXPECT_EQ(TypeParam().bits(), 0);
}

TYPED_TEST(SixteenBits, HaveNumericLimits) {
  using Limits = std::numeric_limits<TypeParam>;
  const float epsilon = std::ldexp(1.0F, 1 - Limits::digits);
  EXPECT_EQ(Limits::epsilon(), epsilon);
  EXPECT_EQ(Limits::max(), std::ldexp(2 - epsilon, Limits::max_exponent - 1));
  EXPECT_EQ(Limits::lowest(), -Limits::max());
  EXPECT_EQ(Limits::min(), std::ldexp(1.0F, Limits::min_exponent - 1));
  EXPECT_EQ(Limits::denorm_min(), Limits::min() * epsilon);
  EXPECT_EQ(Limits::infinity(), INFINITY);
  EXPECT_TRUE(std::isnan(static_cast<float>(Limits::quiet_NaN())));
}

TYPED_TEST(SixteenBits, AppearAsEigensOwnTypes) {
  Array<TypeParam, kAny> values({2});
  values(0) = TypeParam(1.5);
  auto vector = AsEigen(values.view());
  vector(1) = vector(0) + vector(0);
  EXPECT_EQ(values(1), 3);
}

TEST(BFloat16, RoundsLargeIntegersOnce) {
  // By way of float or double this would become a tie, and round down.
  constexpr int64_t kTie = (int64_t{1} << 60) + (int64_t{1} << 52);
  EXPECT_EQ(BFloat16(kTie), 0x1p60F);
  EXPECT_EQ(BFloat16(kTie + 1), 0x1.02p60F);
  EXPECT_EQ(BFloat16(-kTie - 1), -0x1.02p60F);
  EXPECT_EQ(BFloat16(int32_t{0x40400001}), 0x1.02p30F);
  EXPECT_EQ(BFloat16(std::numeric_limits<uint64_t>::max()), 0x1p64F);
}

}  // namespace
}  // namespace shapeline::testing
