// The vector kernels against plain loops, at sizes that do not fill a vector,
// and with every instruction set that this processor has.
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "shapeline/ops/internal/simd/dispatch.h"
// It needs the instruction sets that dispatch.h chooses.
#include <hwy/targets.h>

#include "shapeline/ops/add_noise.h"
#include "shapeline/ops/cast.h"
#include "shapeline/ops/internal/resizer.h"
#include "shapeline/ops/internal/simd/elementwise.h"
#include "shapeline/ops/internal/simd/normal_draws.h"
#include "shapeline/ops/internal/simd/shuffle.h"
#include "shapeline/ops/internal/strided.h"
#include "shapeline/ops/kaldi_fbank.h"
#include "shapeline/ops/normalize.h"
#include "shapeline/ops/reverberate.h"
#include "shapeline/ops/stack.h"
#include "shapeline/ops/whisper_log_mel.h"
#include "tests/ops/op_test_util.h"

namespace shapeline::testing {
namespace {

using internal::Precision;

template <typename Check>
void WithEachInstructionSet(const Check& check) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
}

// Exactly as long as its values, so that a sanitizer sees every overrun.
template <typename T>
std::vector<T> RandomValues(int64_t count, int64_t end) {
  std::vector<T> values(count);
  Random random(count);
  for (T& value : values) value = static_cast<T>(random.Below(end));
  return values;
}

template <typename T>
MutableTensorRef RefTo(std::vector<T>& values, const Shape& shape) {
  return {kDTypeOf<T>, reinterpret_cast<std::byte*>(values.data()), shape};
}

// Resize's definition, along the middle axis of [lines, from, piece].
template <typename Real, typename T>
std::vector<T> ResizePlainly(const std::vector<T>& in, int64_t from, int64_t to,
                             int64_t piece, bool cubic) {
  const auto filter = [&](double distance) {
    const double x = std::abs(distance);
    if (!cubic) return std::max(1 - x, 0.0);
    if (x <= 1) return 1.5 * (x * x * x) - 2.5 * (x * x) + 1;
    return x <= 2 ? -0.5 * (x * x * x) + 2.5 * (x * x) - 4 * x + 2 : 0;
  };
  const double scale = static_cast<double>(to) / static_cast<double>(from);
  const double squeeze = std::min(scale, 1.0);
  const auto reach = static_cast<int64_t>(2 / squeeze) + 2;
  const int64_t lines = std::ssize(in) / from / piece;
  std::vector<T> out(lines * to * piece);
  for (int64_t i = 0; i < to; ++i) {
    const double centre = (static_cast<double>(i) + 0.5) / scale - 0.5;
    const int64_t first = static_cast<int64_t>(centre) - reach;
    std::vector<double> weights(2 * reach + 1);
    for (int64_t tap = 0; tap <= 2 * reach; ++tap) {
      weights[tap] =
          squeeze *
          filter((centre - static_cast<double>(first + tap)) * squeeze);
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (int64_t at = 0; at < lines * piece; ++at) {
      const T* const line = &in[at / piece * from * piece + at % piece];
      Real sum = 0;
      for (int64_t tap = 0; tap <= 2 * reach; ++tap) {
        // It keeps the compiler from fusing the product with the sum.
        const volatile Real product =
            static_cast<Real>(weights[tap] / total) *
            line[std::clamp<int64_t>(first + tap, 0, from - 1) * piece];
        sum += product;
      }
      if (std::is_integral_v<T>) {
        sum =
            std::clamp<Real>(sum + Real{0.5}, 0, std::numeric_limits<T>::max());
      }
      out[(at / piece * to + i) * piece + at % piece] = static_cast<T>(sum);
    }
  }
  return out;
}

template <typename Real, typename T>
void ExpectPlainResize(const Shape& from, const Shape& to, bool cubic,
                       std::vector<T> image) {
  const std::vector<T> expected = ResizePlainly<Real>(
      ResizePlainly<Real>(image, from[0], to[0], from[1] * from[2], cubic),
      from[1], to[1], from[2], cubic);
  WithEachInstructionSet([&] {
    std::vector<T> result(expected.size());
    internal::Resizer(
        {.height = to[0],
         .width = to[1],
         .method = cubic ? Interpolation::kBicubic : Interpolation::kBilinear},
        sizeof(Real) == 4 ? Precision::kSingle : Precision::kDouble)
        .Run(RefTo(image, from), RefTo(result, {to[0], to[1], from[2]}));
    EXPECT_TRUE(result == expected)
        << from << " to " << to << ", cubic " << cubic << ", " << kDTypeOf<T>;
  });
}

TEST(Simd, ResizesToTheSameBitsAsAPlainLoop) {
  // Simple ratios give many sums that are exactly between two integers.
  const std::vector<std::pair<Shape, Shape>> sizes = {
      {{1, 1, 1}, {3, 2}},     {{5, 11, 3}, {2, 7}},   {{50, 30, 3}, {35, 21}},
      {{36, 34, 1}, {18, 17}}, {{9, 8, 4}, {67, 13}},  {{13, 33, 1}, {39, 22}},
      {{300, 32, 1}, {2, 33}}, {{24, 18, 2}, {20, 15}}};
  for (const auto& [from, to] : sizes) {
    for (const bool cubic : {false, true}) {
      const int64_t count = from.elements();
      std::vector<uint8_t> extremes = RandomValues<uint8_t>(count, 2);
      for (uint8_t& value : extremes) value *= 255;
      ExpectPlainResize<double>(from, to, cubic, extremes);
      ExpectPlainResize<double>(from, to, cubic,
                                RandomValues<uint8_t>(count, 256));
      ExpectPlainResize<float>(from, to, cubic,
                               RandomValues<uint8_t>(count, 256));
      ExpectPlainResize<double>(from, to, cubic,
                                RandomValues<uint16_t>(count, 65536));
      ExpectPlainResize<float>(from, to, cubic,
                               RandomValues<uint16_t>(count, 65536));
      ExpectPlainResize<double>(from, to, cubic,
                                RandomValues<float>(count, 999));
      ExpectPlainResize<float>(from, to, cubic,
                               RandomValues<float>(count, 999));
    }
  }
}

template <typename T>
void ExpectPlainOrders(const Shape& shape) {
  std::vector<T> in = RandomValues<T>(shape.elements(), 251);
  const Shape strides = {shape[1] * shape[2], shape[2], 1};
  std::array<int, 3> order = {0, 1, 2};
  do {
    for (int mirrored = -1; mirrored < 3; ++mirrored) {
      std::vector<T> expected(in.size());
      for (int64_t i = 0; i < std::ssize(in); ++i) {
        int64_t source = 0;
        int64_t rest = i;
        for (int place = 2; place >= 0; --place) {
          const int axis = order[place];
          const int64_t index = rest % shape[axis];
          source += (axis == mirrored ? shape[axis] - 1 - index : index) *
                    strides[axis];
          rest /= shape[axis];
        }
        expected[i] = in[source];
      }
      internal::Strided values(RefTo(in, shape));
      if (mirrored >= 0) values.Mirror(mirrored);
      const Shape axes = {order[0], order[1], order[2]};
      values.Permute(axes);
      WithEachInstructionSet([&] {
        std::vector<T> out(in.size());
        values.CopyTo(reinterpret_cast<std::byte*>(out.data()));
        EXPECT_TRUE(out == expected)
            << shape << " as " << axes << ", mirrored " << mirrored;
      });
    }
  } while (std::ranges::next_permutation(order).found);
}

TEST(Simd, CopiesAxesInEveryOrder) {
  for (const Shape& shape : {Shape{1, 1, 1},
                             {5, 7, 3},
                             {3, 7, 5},
                             {17, 1, 33},
                             {2, 9, 4},
                             {4, 17, 2},
                             {67, 16, 1}}) {
    ExpectPlainOrders<uint8_t>(shape);
    ExpectPlainOrders<uint16_t>(shape);
    ExpectPlainOrders<float>(shape);
    ExpectPlainOrders<int64_t>(shape);
  }
}

TEST(Simd, StacksLongSequences) {
  const std::vector<float> values = RandomValues<float>(4099, 1000);
  Numbers expected;
  for (const float value : values)
    expected.insert(expected.end(), {value, -value});
  const Dataset both =
      Clip(values).Map("x", Scale({.multiply = -1}), {.into = "y"});
  EXPECT_TRUE(Result(both.Map({"x", "y"}, Stack(), {.into = "z"}).Select("z"))
                  .numbers == expected);
}

TEST(Simd, DrawsTheNormalsOfRandom) {
  for (const int count : {0, 1, 7, 128, 5003}) {
    WithEachInstructionSet([&] {
      Random bulk(count);
      Random single = bulk;
      std::vector<float> normals(count);
      internal::DrawNormals(bulk, normals);
      double worst = 0;
      for (const float normal : normals) {
        const double expected = single.Normal();
        worst = std::max(worst, std::abs(normal - expected) /
                                    std::max(std::abs(expected), 0.01));
      }
      EXPECT_LT(worst, 1e-7);
      EXPECT_EQ(bulk.Bits(), single.Bits());
    });
  }
}

TEST(Simd, DrawsFastNormalsThatAreNormalAndUncorrelated) {
  constexpr int kCount = 40001;
  const auto draw = [](uint64_t seed) {
    Random random(seed);
    std::vector<float> normals(kCount);
    internal::DrawNormalsFast(random, normals);
    return normals;
  };
  std::vector<float> normals = draw(1);
  EXPECT_FALSE(draw(2) == normals);
  WithEachInstructionSet([&] { EXPECT_TRUE(draw(1) == normals); });
  // Streams are 8 apart, and the values of a pair 128.
  for (const int lag : {0, 1, 8, 128, 256}) {
    const double sum = std::inner_product(normals.begin() + lag, normals.end(),
                                          normals.begin(), 0.0);
    EXPECT_NEAR(sum / kCount, lag == 0 ? 1 : 0, 0.02) << lag;
  }
  // Kolmogorov and Smirnov's test.
  std::ranges::sort(normals);
  double gap = 0;
  for (int i = 0; i < kCount; ++i) {
    gap = std::max(gap, std::abs(std::erfc(-normals[i] / std::sqrt(2.0)) / 2 -
                                 1.0 * i / kCount));
  }
  EXPECT_LT(gap, 1.63 / std::sqrt(kCount));
}

TEST(Simd, NormalizesAnyNumberOfFeatures) {
  for (const Shape& shape :
       {Shape{300, 1}, {101, 3}, {7, 80}, {5, 257}, {2, 515}, {1100, 1}}) {
    const std::vector<float> values = RandomValues<float>(shape.elements(), 99);
    Array<float, kAny, kAny> record(shape);
    std::ranges::copy(values, record.view().begin());
    for (const bool per_feature : {false, true}) {
      const size_t step = per_feature ? shape[1] : 1;
      const auto steps =
          static_cast<double>(values.size()) / static_cast<double>(step);
      Numbers expected(values.size());
      for (size_t feature = 0; feature < step; ++feature) {
        double mean = 0;
        double square = 0;
        for (size_t i = feature; i < values.size(); i += step) {
          mean += values[i] / steps;
          square += values[i] * values[i] / steps;
        }
        for (size_t i = feature; i < values.size(); i += step) {
          expected[i] =
              (values[i] - mean) / std::sqrt(square - mean * mean + 1e-8);
        }
      }
      const Dataset data =
          FromVector(std::vector{record})
              .Map("value", Normalize({.per_feature = per_feature}));
      EXPECT_THAT(Result(data).numbers, Near(expected, 1e-6)) << shape;
    }
  }
}

template <typename T>
void ExpectPlainCast(const std::vector<float>& values) {
  Numbers expected;
  for (const float value : values) {
    if constexpr (std::is_integral_v<T>) {
      expected.push_back(std::clamp<double>(std::nearbyint(value),
                                            std::numeric_limits<T>::min(),
                                            std::numeric_limits<T>::max()));
    } else {
      expected.push_back(std::clamp<float>(T(value),
                                           std::numeric_limits<T>::lowest(),
                                           std::numeric_limits<T>::max()));
    }
  }
  const Dataset data =
      Clip(values).Map("x", Cast({.to = kDTypeOf<T>, .saturate = true}));
  WithEachInstructionSet(
      [&] { EXPECT_TRUE(Result(data).numbers == expected) << kDTypeOf<T>; });
}

TEST(Simd, CastsFloatsOfEveryMagnitude) {
  std::vector<float> values;
  Random random(1);
  for (int exponent = -40; exponent < 24; ++exponent) {
    // With 12 bits, many lie exactly between two results.
    for (int i = 0; i < 61; ++i) {
      values.push_back(
          std::ldexp(static_cast<float>(random.Below(8192) - 4096), exponent));
    }
  }
  ExpectPlainCast<uint8_t>(values);
  ExpectPlainCast<int8_t>(values);
  ExpectPlainCast<uint16_t>(values);
  ExpectPlainCast<int16_t>(values);
  ExpectPlainCast<int32_t>(values);
  ExpectPlainCast<Float16>(values);
  ExpectPlainCast<BFloat16>(values);
  values.assign(2000, 3);
  values[1500] = 255.5F;
  EXPECT_THAT(TryBatches(Clip(values).Map("x", Cast({.to = DType::kU8}))),
              FailsWith("cannot hold the value 255.5"));
}

TEST(Simd, GivesAudioTheSameBitsWithEveryInstructionSet) {
  const Dataset clip = Clip(RandomValues<float>(1501, 1000));
  for (const Dataset& data :
       {clip.Map("x", WhisperLogMel({.seconds = 1})),
        clip.Map("x", KaldiFbank({.definition = kKaldiFbank})),
        clip.Map("x", Normalize()), clip.Map("x", AddNoise()),
        clip.Map("x", Scale({.divide = 7}), {.into = "room"})
            .Map({"x", "room"}, Reverberate(), {.into = "x"})}) {
    const Numbers best = Result(data).numbers;
    WithEachInstructionSet([&] { EXPECT_TRUE(Result(data).numbers == best); });
  }
}

}  // namespace
}  // namespace shapeline::testing
