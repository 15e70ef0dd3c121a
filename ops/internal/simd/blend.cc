#include "shapeline/ops/internal/simd/blend.h"

#include <algorithm>
#include <limits>
#include <span>
#include <type_traits>

#include "shapeline/ops/internal/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shapeline/ops/internal/simd/blend.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace shapeline::internal::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Taps = std::span<const BlendWeights::Tap>;

template <typename Real>
HWY_INLINE Real WeightOf(const BlendWeights::Tap& tap) {
  if constexpr (std::is_same_v<Real, float>) return tap.single;
  return static_cast<Real>(tap.weight);
}

// The definition, for a single value.
template <typename Real, typename T>
T BlendValue(Taps taps, int64_t width, const T* in) {
  Real sum = 0;
  for (const auto& tap : taps) {
    sum += WeightOf<Real>(tap) * in[tap.source * width];
  }
  if constexpr (std::is_integral_v<T>) {
    sum = std::clamp<Real>(sum + Real{0.5}, 0, std::numeric_limits<T>::max());
  }
  return static_cast<T>(sum);
}

template <typename D, typename T>
HWY_INLINE hn::Vec<D> LoadReals(D d, const T* in) {
  const auto values = hn::LoadU(hn::Rebind<T, D>(), in);
  constexpr bool kSingle = std::is_same_v<hn::TFromD<D>, float>;
  if constexpr (std::is_integral_v<T>) {
    const auto integers = hn::PromoteTo(hn::Rebind<int32_t, D>(), values);
    if constexpr (kSingle) {
      return hn::ConvertTo(d, integers);
    } else {
      return hn::PromoteTo(d, integers);
    }
  } else if constexpr (kSingle) {
    return values;
  } else {
    return hn::PromoteTo(d, values);
  }
}

template <typename D, typename T>
HWY_INLINE void StoreReals(hn::Vec<D> sum, D d, T* out) {
  const hn::Rebind<T, D> to;
  constexpr bool kSingle = std::is_same_v<hn::TFromD<D>, float>;
  if constexpr (std::is_integral_v<T>) {
    const hn::Rebind<int32_t, D> integers;
    sum = sum + hn::Set(d, 0.5F);
    if constexpr (kSingle) {
      hn::StoreU(hn::DemoteTo(to, hn::ConvertTo(integers, sum)), to, out);
    } else {
      hn::StoreU(hn::DemoteTo(to, hn::DemoteTo(integers, sum)), to, out);
    }
  } else if constexpr (kSingle) {
    hn::StoreU(sum, to, out);
  } else {
    hn::StoreU(hn::DemoteTo(to, sum), to, out);
  }
}

// The values in the four vectors that are summed at a time.
template <typename Real>
constexpr int64_t kBlock = 4 * hn::MaxLanes(hn::ScalableTag<Real>());

// BlendValue for a block.
template <typename Real, typename T>
HWY_INLINE void BlendBlock(Taps taps, int64_t width, const T* in, T* out) {
  const hn::ScalableTag<Real> d;
  constexpr int64_t kStep = kBlock<Real> / 4;
  auto sum0 = hn::Zero(d), sum1 = sum0, sum2 = sum0, sum3 = sum0;
  for (const auto& tap : taps) {
    const auto weight = hn::Set(d, WeightOf<Real>(tap));
    const T* const source = in + tap.source * width;
    sum0 = sum0 + weight * LoadReals(d, source);
    sum1 = sum1 + weight * LoadReals(d, source + kStep);
    sum2 = sum2 + weight * LoadReals(d, source + 2 * kStep);
    sum3 = sum3 + weight * LoadReals(d, source + 3 * kStep);
  }
  StoreReals(sum0, d, out);
  StoreReals(sum1, d, out + kStep);
  StoreReals(sum2, d, out + 2 * kStep);
  StoreReals(sum3, d, out + 3 * kStep);
}

#if HWY_TARGET != HWY_SCALAR
// A faster way to the same bytes. It estimates the sums in f32, and returns
// false if any is too near to a rounding boundary to be sure of.
//
// The sums start at 640.5, and so stay within [512, 1024), where a float's last
// 14 bits are its fraction. `margin` bounds the error in units of that last
// bit. Each 32-bit lane holds four bytes, which are masked out and not shifted
// down, so the sums of the middle two are scaled by powers of two.
class ByteEstimator {
 public:
  explicit ByteEstimator(int32_t margin) : margin_(margin) {}

  HWY_INLINE bool Blend(Taps taps, int64_t width, const uint8_t* in,
                        uint8_t* out) const {
    const float start = kStart + static_cast<float>(margin_) * 0x1p-14F;
    auto sum0 = hn::Set(kFloats, start), sum3 = sum0;
    auto sum1 = hn::Set(kFloats, start * 0x1p8F);
    auto sum2 = hn::Set(kFloats, start * 0x1p16F);
    for (const auto& tap : taps) {
      const auto weight = hn::Set(kFloats, tap.single);
      const auto words =
          hn::BitCast(kWords, hn::LoadU(kBytes, in + tap.source * width));
      sum0 = hn::MulAdd(weight, ByteOf<0>(words), sum0);
      sum1 = hn::MulAdd(weight, ByteOf<1>(words), sum1);
      sum2 = hn::MulAdd(weight, ByteOf<2>(words), sum2);
      sum3 = hn::MulAdd(weight, ByteOf<3>(words), sum3);
    }
    auto least = hn::Set(kIntegers, kFraction);
    const auto result = Round<0>(sum0, least) | Round<1>(sum1, least) |
                        Round<2>(sum2, least) | Round<3>(sum3, least);
    hn::StoreU(hn::BitCast(kBytes, result), kBytes, out);
    return hn::AllFalse(kIntegers, least < hn::Set(kIntegers, 2 * margin_));
  }

 private:
  static constexpr hn::ScalableTag<float> kFloats = {};
  static constexpr hn::ScalableTag<int32_t> kIntegers = {};
  static constexpr hn::ScalableTag<uint32_t> kWords = {};
  static constexpr hn::ScalableTag<uint8_t> kBytes = {};
  using Floats = hn::Vec<hn::ScalableTag<float>>;
  using Integers = hn::Vec<hn::ScalableTag<int32_t>>;
  using Words = hn::Vec<hn::ScalableTag<uint32_t>>;

  static constexpr float kStart = 640.5F;
  static constexpr int32_t kFraction = 0x3FFF;

  template <int kByte>
  HWY_INLINE static Floats ByteOf(Words words) {
    const Words byte = kByte == 3
                           ? hn::ShiftRight<24>(words)
                           : words & hn::Set(kWords, 0xFFU << (8 * kByte));
    return hn::ConvertTo(kFloats, hn::BitCast(kIntegers, byte));
  }

  // Gives the byte in its place, and lowers `least` to the sum's fraction.
  template <int kByte>
  HWY_INLINE static Words Round(Floats sum, Integers& least) {
    constexpr float kScale = 1 << (8 * (kByte % 3));
    // In fixed point, less 640.
    const Integers fixed =
        hn::Clamp(hn::BitCast(kIntegers, sum) -
                      hn::BitCast(kIntegers, hn::Set(kFloats, 640 * kScale)),
                  hn::Set(kIntegers, 1 << 13), hn::Set(kIntegers, 511 << 13));
    least = hn::Min(least, fixed & hn::Set(kIntegers, kFraction));
    return hn::ShiftLeft<8 * kByte>(
        hn::ShiftRight<14>(hn::BitCast(kWords, fixed)));
  }

  int32_t margin_;
};

template <typename Real>
HWY_NOINLINE void BlendBytes(Taps taps, int64_t width, const uint8_t* in,
                             uint8_t* out) {
  for (int64_t i = 0; i < kBlock<float>; i += kBlock<Real>) {
    BlendBlock<Real>(taps, width, in + i, out + i);
  }
}

// False if the row does not suit the estimate.
template <typename Real>
HWY_INLINE bool EstimateRow(Taps taps, bool exact, int64_t width,
                            const uint8_t* in, uint8_t* out) {
  if (width < kBlock<float> || taps.size() > 256) return false;
  // An addition errs by up to 1/2 here and 1/4 in BlendValue<float>, and all
  // the products and weights together by less than 2.
  const ByteEstimator estimator(
      exact ? 0 : static_cast<int32_t>(taps.size()) * 3 / 4 + 3);
  for (int64_t next = 0; next < width; next += kBlock<float>) {
    const int64_t i = std::min(next, width - kBlock<float>);
    if (HWY_UNLIKELY(!estimator.Blend(taps, width, in + i, out + i))) {
      BlendBytes<Real>(taps, width, in + i, out + i);
    }
  }
  return true;
}
#endif

template <typename Real, typename T>
void BlendRowsIn(const BlendWeights& weights, int64_t first, int64_t rows,
                 int64_t width, const T* in, T* out) {
  for (int64_t row = first; row < first + rows; ++row, out += width) {
    const Taps taps(weights.taps.data() + weights.starts[row],
                    weights.taps.data() + weights.starts[row + 1]);
#if HWY_TARGET != HWY_SCALAR
    if constexpr (std::is_same_v<T, uint8_t>) {
      if (EstimateRow<Real>(taps, weights.exact, width, in, out)) continue;
    }
#endif
    if (width < kBlock<Real>) {
      for (int64_t i = 0; i < width; ++i) {
        out[i] = BlendValue<Real>(taps, width, in + i);
      }
      continue;
    }
    for (int64_t next = 0; next < width; next += kBlock<Real>) {
      const int64_t i = std::min(next, width - kBlock<Real>);
      BlendBlock<Real>(taps, width, in + i, out + i);
    }
  }
}

template <typename T>
void BlendRowsOf(const BlendWeights& weights, int64_t first, int64_t rows,
                 int64_t width, const T* in, T* out) {
  if (weights.precision == Precision::kSingle) {
    BlendRowsIn<float>(weights, first, rows, width, in, out);
  } else {
    BlendRowsIn<double>(weights, first, rows, width, in, out);
  }
}

void BlendU8(const BlendWeights& weights, int64_t first, int64_t rows,
             int64_t width, const uint8_t* in, uint8_t* out) {
  BlendRowsOf(weights, first, rows, width, in, out);
}

void BlendU16(const BlendWeights& weights, int64_t first, int64_t rows,
              int64_t width, const uint16_t* in, uint16_t* out) {
  BlendRowsOf(weights, first, rows, width, in, out);
}

void BlendF32(const BlendWeights& weights, int64_t first, int64_t rows,
              int64_t width, const float* in, float* out) {
  BlendRowsOf(weights, first, rows, width, in, out);
}

}  // namespace
}  // namespace shapeline::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shapeline::internal {

HWY_EXPORT(BlendU8);
void BlendRows(const BlendWeights& weights, int64_t first, int64_t rows,
               int64_t width, const uint8_t* in, uint8_t* out) {
  SL_DISPATCH(BlendU8)(weights, first, rows, width, in, out);
}

HWY_EXPORT(BlendU16);
void BlendRows(const BlendWeights& weights, int64_t first, int64_t rows,
               int64_t width, const uint16_t* in, uint16_t* out) {
  SL_DISPATCH(BlendU16)(weights, first, rows, width, in, out);
}

HWY_EXPORT(BlendF32);
void BlendRows(const BlendWeights& weights, int64_t first, int64_t rows,
               int64_t width, const float* in, float* out) {
  SL_DISPATCH(BlendF32)(weights, first, rows, width, in, out);
}

}  // namespace shapeline::internal
#endif
