#include "shapeline/ops/internal/simd/normal_draws.h"

#include <algorithm>
#include <limits>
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

// The bits of the fraction of an f32 or an f64.
template <typename D>
constexpr int kFractionBits = std::numeric_limits<hn::TFromD<D>>::digits - 1;

// Uniform in [1, 2), from the highest bits.
template <typename D, typename Bits>
HWY_INLINE hn::Vec<D> FromOneToTwo(D d, Bits bits) {
  constexpr int kShift = 8 * sizeof(hn::TFromD<D>) - kFractionBits<D>;
  return hn::BitCast(d, hn::ShiftRight<kShift>(bits)) | hn::Set(d, 1);
}

template <typename D>
HWY_INLINE hn::Vec<D> Splat(D d, double value) {
  return hn::Set(d, static_cast<hn::TFromD<D>>(value));
}

// The highest coefficient comes first.
template <typename D, typename... Rest>
HWY_INLINE hn::Vec<D> Polynomial(D d, hn::Vec<D> x, double highest,
                                 Rest... rest) {
  auto sum = Splat(d, highest);
  ((sum = sum * x + Splat(d, rest)), ...);
  return sum;
}

// -2 log(2 - x) for x in [1, 2). The series errs by less than 1e-8 of it.
template <typename D>
HWY_INLINE hn::Vec<D> SquaredRadius(D d, hn::Vec<D> x) {
  const hn::RebindToUnsigned<D> words;
  constexpr uint64_t kUnit = uint64_t{1} << kFractionBits<D>;
  constexpr int kBias = std::numeric_limits<hn::TFromD<D>>::max_exponent - 1;
  const auto one = Splat(d, 1);
  // 2 - x = m * 2^e with m near 1, and log(m) = 2 * atanh((m - 1) / (m + 1)).
  const auto root_of_half =
      hn::BitCast(words, Splat(d, std::numbers::sqrt2 / 2));
  const auto shifted = hn::BitCast(words, Splat(d, 2) - x) +
                       (hn::BitCast(words, one) - root_of_half);
  const auto e = (hn::BitCast(d, hn::ShiftRight<kFractionBits<D>>(shifted)) |
                  Splat(d, kUnit)) -
                 Splat(d, kUnit + kBias);
  const auto m =
      hn::BitCast(d, (shifted & hn::Set(words, kUnit - 1)) + root_of_half);
  const auto s = (m - one) / (m + one);
  return e * Splat(d, -2 * std::numbers::ln2) -
         s * Polynomial(d, s * s, 4.0 / 9, 4.0 / 7, 4.0 / 5, 4.0 / 3, 4.0);
}

// cos(2 pi x) for x in [1, 2], as the sine of an angle within 90 degrees of 0.
template <typename D>
HWY_INLINE hn::Vec<D> CosineOfTurns(D d, hn::Vec<D> x) {
  const auto angle = (hn::Abs(x - Splat(d, 1.5)) - Splat(d, 0.25)) *
                     Splat(d, 2 * std::numbers::pi);
  return angle * Polynomial(d, angle * angle, 1.0 / 6227020800, -1.0 / 39916800,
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
      const auto uniform = FromOneToTwo(kDoubles, hn::LoadU(kWords, radii + i));
      hn::StoreU(SquaredRadius(kDoubles, uniform), kDoubles, squares + i);
    }
    for (size_t i = 0; i < count; i += hn::Lanes(kDoubles)) {
      const auto turns = FromOneToTwo(kDoubles, hn::LoadU(kWords, angles + i));
      const auto normal = hn::Sqrt(hn::LoadU(kDoubles, squares + i)) *
                          CosineOfTurns(kDoubles, turns);
      hn::StoreU(hn::DemoteTo(floats, normal), floats, normals + i);
    }
    std::copy_n(normals, count, &out[first]);
  }
}

// Eight streams of xoshiro128++ (Blackman and Vigna, 2021) take turns, whatever
// the width of a vector.
class BitStreams {
 public:
  static constexpr size_t kStreams = 8;

  explicit BitStreams(Random& random) {
    for (auto& words : state_) {
      for (uint32_t& word : words) word = static_cast<uint32_t>(random.Bits());
    }
  }

  // `count` is a multiple of kStreams.
  void Fill(uint32_t* bits, size_t count) {
    const hn::CappedTag<uint32_t, kStreams> d;
    for (size_t lane = 0; lane < kStreams; lane += hn::Lanes(d)) {
      auto s0 = hn::LoadU(d, state_[0] + lane);
      auto s1 = hn::LoadU(d, state_[1] + lane);
      auto s2 = hn::LoadU(d, state_[2] + lane);
      auto s3 = hn::LoadU(d, state_[3] + lane);
      for (size_t i = lane; i < count; i += kStreams) {
        hn::StoreU(hn::RotateRight<25>(s0 + s3) + s0, d, bits + i);
        const auto shifted = hn::ShiftLeft<9>(s1);
        s2 = s2 ^ s0;
        s3 = s3 ^ s1;
        s1 = s1 ^ s2;
        s0 = s0 ^ s3;
        s2 = s2 ^ shifted;
        s3 = hn::RotateRight<21>(s3);
      }
      hn::StoreU(s0, d, state_[0] + lane);
      hn::StoreU(s1, d, state_[1] + lane);
      hn::StoreU(s2, d, state_[2] + lane);
      hn::StoreU(s3, d, state_[3] + lane);
    }
  }

 private:
  uint32_t state_[4][kStreams];
};

// Box and Muller's method in f32, with both values of each pair.
void DrawNormalsFast(Random& random, std::span<float> out) {
  constexpr size_t kPairs = 128;
  const hn::ScalableTag<float> d;
  const hn::ScalableTag<uint32_t> words;
  BitStreams streams(random);
  uint32_t bits[2 * kPairs];
  float normals[2 * kPairs];
  for (size_t first = 0; first < out.size(); first += 2 * kPairs) {
    streams.Fill(bits, 2 * kPairs);
    for (size_t i = 0; i < kPairs; i += hn::Lanes(d)) {
      hn::StoreU(hn::Sqrt(SquaredRadius(
                     d, FromOneToTwo(d, hn::LoadU(words, bits + i)))),
                 d, normals + i);
    }
    for (size_t i = 0; i < kPairs; i += hn::Lanes(d)) {
      const auto radius = hn::LoadU(d, normals + i);
      const auto angle = hn::LoadU(words, bits + kPairs + i);
      const auto quarter_on = angle + hn::Set(words, 1U << 30);
      hn::StoreU(radius * CosineOfTurns(d, FromOneToTwo(d, angle)), d,
                 normals + i);
      hn::StoreU(radius * CosineOfTurns(d, FromOneToTwo(d, quarter_on)), d,
                 normals + kPairs + i);
    }
    std::copy_n(normals, std::min(2 * kPairs, out.size() - first), &out[first]);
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

HWY_EXPORT(DrawNormalsFast);
void DrawNormalsFast(Random& random, std::span<float> out) {
  SL_DISPATCH(DrawNormalsFast)(random, out);
}

}  // namespace shapeline::internal
#endif
