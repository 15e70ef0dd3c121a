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

HWY_INLINE Taps TapsOf(const BlendWeights& weights, int64_t row) {
  return {weights.taps.data() + weights.starts[row],
          weights.taps.data() + weights.starts[row + 1]};
}

#if HWY_TARGET != HWY_SCALAR
// A faster way to the same bytes: it estimates the sums in f32, and leaves to
// BlendBlock the blocks in which one is too near to a rounding boundary.
//
// The sums start at 640.5, and so stay within [512, 1024), where a float's last
// 14 bits are its fraction. Each 32-bit lane holds four bytes. The middle two
// are masked out but not shifted down, so their sums are scaled.
constexpr hn::ScalableTag<float> kFloats;
constexpr hn::ScalableTag<int32_t> kIntegers;
constexpr hn::ScalableTag<uint32_t> kWords;
constexpr hn::ScalableTag<uint16_t> kHalves;
constexpr hn::ScalableTag<uint8_t> kBytes;
using Floats = hn::Vec<hn::ScalableTag<float>>;
using Words = hn::Vec<hn::ScalableTag<uint32_t>>;
using Halves = hn::Vec<hn::ScalableTag<uint16_t>>;

template <int kByte>
HWY_INLINE Floats ByteOf(Words words) {
  const Words byte = kByte == 3 ? hn::ShiftRight<24>(words)
                                : words & hn::Set(kWords, 0xFFU << (8 * kByte));
  return hn::ConvertTo(kFloats, hn::BitCast(kIntegers, byte));
}

// The integer parts of two sums, in the halves of each lane. They still hold
// the last bits of the exponent.
HWY_INLINE Halves IntegerParts(Floats low, Floats high) {
  return hn::OddEven(
      hn::BitCast(kHalves, hn::ShiftLeft<2>(hn::BitCast(kWords, high))),
      hn::BitCast(kHalves, hn::ShiftRight<14>(hn::BitCast(kWords, low))));
}

// In the lower half of each lane, times four.
HWY_INLINE Halves FractionOf(Floats sum) {
  return hn::BitCast(kHalves, hn::ShiftLeft<2>(hn::BitCast(kWords, sum)));
}

struct BlockPlace {
  int64_t row;
  int64_t column;
};

// Writes the blocks from `next` on, until the row `end` or until `unsure` is
// full. `out` is where the row `first` goes. Returns how many are unsure.
HWY_NOINLINE size_t EstimateBlocks(const BlendWeights& weights, int64_t first,
                                   int64_t end, int64_t width,
                                   const uint8_t* in, uint8_t* out,
                                   BlockPlace& next,
                                   std::span<BlockPlace> unsure) {
  // A bound on the error, in units of the last bit. An addition errs by up to
  // 1/2 here and 1/4 in BlendValue<float>, and all the products and weights
  // together by less than 2.
  const auto margin =
      static_cast<int32_t>(weights.exact ? 0 : weights.most_taps * 3 / 4 + 3);
  const float start = 640.5F + static_cast<float>(margin) * 0x1p-14F;
  const auto least_sure = hn::Set(kIntegers, 8 * margin);
  const Halves even_zero =
      IntegerParts(hn::Set(kFloats, 640), hn::Set(kFloats, 640 * 0x1p16F));
  const Halves odd_zero =
      IntegerParts(hn::Set(kFloats, 640 * 0x1p8F), hn::Set(kFloats, 640));
  const Halves white = hn::Set(kHalves, 255);
  size_t count = 0;
  for (auto [row, column] = next; row < end; ++row, column = 0) {
    const Taps taps = TapsOf(weights, row);
    uint8_t* const result = out + (row - first) * width;
    for (; column < width; column += kBlock<float>) {
      if (count == unsure.size()) {
        next = {row, column};
        return count;
      }
      const int64_t at = std::min(column, width - kBlock<float>);
      Floats sum0 = hn::Set(kFloats, start), sum3 = sum0;
      Floats sum1 = hn::Set(kFloats, start * 0x1p8F);
      Floats sum2 = hn::Set(kFloats, start * 0x1p16F);
      for (const auto& tap : taps) {
        const Floats weight = hn::Set(kFloats, tap.single);
        const Words words = hn::BitCast(
            kWords, hn::LoadU(kBytes, in + tap.source * width + at));
        sum0 = hn::MulAdd(weight, ByteOf<0>(words), sum0);
        sum1 = hn::MulAdd(weight, ByteOf<1>(words), sum1);
        sum2 = hn::MulAdd(weight, ByteOf<2>(words), sum2);
        sum3 = hn::MulAdd(weight, ByteOf<3>(words), sum3);
      }
      const Halves even =
          hn::Min(hn::SaturatedSub(IntegerParts(sum0, sum2), even_zero), white);
      const Halves odd =
          hn::Min(hn::SaturatedSub(IntegerParts(sum1, sum3), odd_zero), white);
      hn::StoreU(hn::BitCast(kBytes, even | hn::ShiftLeft<8>(odd)), kBytes,
                 result + at);
      const Halves least = hn::Min(hn::Min(FractionOf(sum0), FractionOf(sum1)),
                                   hn::Min(FractionOf(sum2), FractionOf(sum3)));
      const auto near = (hn::BitCast(kIntegers, least) &
                         hn::Set(kIntegers, 0xFFFF)) < least_sure;
      // A branch here could not be predicted.
      unsure[count] = {row, at};
      count += hn::AllFalse(kIntegers, near) ? 0 : 1;
    }
  }
  next = {end, 0};
  return count;
}

template <typename Real>
void BlendByEstimates(const BlendWeights& weights, int64_t first, int64_t rows,
                      int64_t width, const uint8_t* in, uint8_t* out) {
  BlockPlace unsure[64];
  for (BlockPlace next = {first, 0}; next.row < first + rows;) {
    const size_t count = EstimateBlocks(weights, first, first + rows, width, in,
                                        out, next, unsure);
    for (const auto& [row, column] : std::span(unsure, count)) {
      for (int64_t i = column; i < column + kBlock<float>; i += kBlock<Real>) {
        BlendBlock<Real>(TapsOf(weights, row), width, in + i,
                         out + (row - first) * width + i);
      }
    }
  }
}
#endif

template <typename Real, typename T>
void BlendRowsIn(const BlendWeights& weights, int64_t first, int64_t rows,
                 int64_t width, const T* in, T* out) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (std::is_same_v<T, uint8_t>) {
    // With more taps, most blocks would be unsure.
    if (width >= kBlock<float> && weights.most_taps <= 128) {
      return BlendByEstimates<Real>(weights, first, rows, width, in, out);
    }
  }
#endif
  for (int64_t row = first; row < first + rows; ++row, out += width) {
    const Taps taps = TapsOf(weights, row);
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
