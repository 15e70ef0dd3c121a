#include "shapeline/ops/internal/simd/normal_draws.h"

#include <algorithm>
#include <numbers>

#include "shapeline/ops/internal/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shapeline/ops/internal/simd/normal_draws.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace shapeline::internal::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<double> kDoubles;
constexpr hn::ScalableTag<uint64_t> kWords;
using Doubles = hn::Vec<hn::ScalableTag<double>>;

HWY_INLINE Doubles Splat(double value) { return hn::Set(kDoubles, value); }

// 1 + Random::Uniform(), but for its last bit.
HWY_INLINE Doubles FromOneToTwo(const uint64_t* bits) {
  return hn::BitCast(kDoubles, hn::ShiftRight<12>(hn::LoadU(kWords, bits))) |
         Splat(1);
}

// The highest coefficient comes first.
template <typename... Rest>
HWY_INLINE Doubles Polynomial(Doubles x, double highest, Rest... rest) {
  Doubles sum = Splat(highest);
  ((sum = sum * x + Splat(rest)), ...);
  return sum;
}

// Of a normal number, with a relative error under 1e-8.
HWY_INLINE Doubles Logarithm(Doubles x) {
  // x = m * 2^e with m near 1, and log(m) = 2 * atanh((m - 1) / (m + 1)).
  const auto root_of_half = hn::BitCast(kWords, Splat(std::numbers::sqrt2 / 2));
  const auto shifted =
      hn::BitCast(kWords, x) + (hn::BitCast(kWords, Splat(1)) - root_of_half);
  const Doubles e =
      (hn::BitCast(kDoubles, hn::ShiftRight<52>(shifted)) | Splat(0x1p52)) -
      Splat(0x1p52 + 1023);
  const Doubles m = hn::BitCast(
      kDoubles, (shifted & hn::Set(kWords, (1ULL << 52) - 1)) + root_of_half);
  const Doubles s = (m - Splat(1)) / (m + Splat(1));
  return e * Splat(std::numbers::ln2) +
         s * Polynomial(s * s, 2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3, 2.0);
}

// cos(2 pi x) for x in [1, 2], as the sine of an angle within 90 degrees of 0.
HWY_INLINE Doubles CosineOfTurns(Doubles x) {
  const Doubles angle =
      (hn::Abs(x - Splat(1.5)) - Splat(0.25)) * Splat(2 * std::numbers::pi);
  return angle * Polynomial(angle * angle, 1.0 / 6227020800, -1.0 / 39916800,
                            1.0 / 362880, -1.0 / 5040, 1.0 / 120, -1.0 / 6,
                            1.0);
}

// Box and Muller's method, as in Random::Normal.
void DrawNormals(Random& random, std::span<float> out) {
  constexpr size_t kChunk = 128;
  uint64_t radii[kChunk] = {};
  uint64_t angles[kChunk] = {};
  double squares[kChunk];
  float normals[kChunk];
  const hn::Rebind<float, decltype(kDoubles)> floats;
  for (size_t first = 0; first < out.size(); first += kChunk) {
    const size_t count = std::min(kChunk, out.size() - first);
    for (size_t i = 0; i < count; ++i) {
      radii[i] = random.Bits();
      angles[i] = random.Bits();
    }
    // Two short loops overlap their iterations better than a long one.
    for (size_t i = 0; i < count; i += hn::Lanes(kDoubles)) {
      hn::StoreU(Splat(-2) * Logarithm(Splat(2) - FromOneToTwo(radii + i)),
                 kDoubles, squares + i);
    }
    for (size_t i = 0; i < count; i += hn::Lanes(kDoubles)) {
      const Doubles normal = hn::Sqrt(hn::LoadU(kDoubles, squares + i)) *
                             CosineOfTurns(FromOneToTwo(angles + i));
      hn::StoreU(hn::DemoteTo(floats, normal), floats, normals + i);
    }
    std::copy_n(normals, count, &out[first]);
  }
}

}  // namespace
}  // namespace shapeline::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shapeline::internal {

HWY_EXPORT(DrawNormals);
void DrawNormals(Random& random, std::span<float> out) {
  SL_DISPATCH(DrawNormals)(random, out);
}

}  // namespace shapeline::internal
#endif
