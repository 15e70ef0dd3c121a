#include "shapeline/ops/internal/simd/cast_floats.h"

#include <limits>

#include "shapeline/ops/internal/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shapeline/ops/internal/simd/cast_floats.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace shapeline::internal::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloats;
constexpr hn::ScalableTag<int32_t> kIntegers;
constexpr int64_t kWidth = hn::MaxLanes(kFloats);

// To a type of up to 16 bits.
template <typename To>
int64_t ToIntegers(std::span<const float> in, bool saturate, To* out) {
  const hn::Rebind<To, decltype(kFloats)> d;
  const auto least = hn::Set(kIntegers, std::numeric_limits<To>::min());
  const auto most = hn::Set(kIntegers, std::numeric_limits<To>::max());
  // Adding this rounds a small value, and leaves it in the last bits.
  const auto rounder = hn::Set(kFloats, 0x1.8p23F);
  int64_t i = 0;
  for (; i + kWidth <= std::ssize(in); i += kWidth) {
    auto values = hn::LoadU(kFloats, &in[i]);
    if (saturate) {
      if (!hn::AllFalse(kFloats, hn::IsNaN(values))) break;
      values = hn::Clamp(values, hn::ConvertTo(kFloats, least),
                         hn::ConvertTo(kFloats, most));
    }
    const auto rounded = hn::BitCast(kIntegers, values + rounder) -
                         hn::BitCast(kIntegers, rounder);
    if (!hn::AllTrue(kIntegers, hn::Clamp(rounded, least, most) == rounded))
      break;
    hn::StoreU(hn::DemoteTo(d, rounded), d, out + i);
  }
  return i;
}

int64_t ToI32(std::span<const float> in, int32_t* out) {
  int64_t i = 0;
  for (; i + kWidth <= std::ssize(in); i += kWidth) {
    const auto values = hn::LoadU(kFloats, &in[i]);
    if (!hn::AllTrue(kFloats, hn::Abs(values) < hn::Set(kFloats, 0x1p31F)))
      break;
    hn::StoreU(hn::NearestInt(values), kIntegers, out + i);
  }
  return i;
}

// Highway's own conversions round to the nearest only where the processor does.
// This drops the last `kBits` bits of a float's pattern, with ties to even.
template <int kBits, typename Vector>
HWY_INLINE Vector RoundBitsAway(Vector bits) {
  const auto odd = hn::ShiftRight<kBits>(bits) & hn::Set(kIntegers, 1);
  return hn::ShiftRight<kBits>(bits + odd +
                               hn::Set(kIntegers, (1 << (kBits - 1)) - 1));
}

int64_t ToBF16(std::span<const float> in, int16_t* out) {
  const hn::Rebind<int16_t, decltype(kFloats)> d;
  const auto overflow = hn::Set(kFloats, 0x1.ffp127F);
  int64_t i = 0;
  for (; i + kWidth <= std::ssize(in); i += kWidth) {
    const auto values = hn::LoadU(kFloats, &in[i]);
    if (!hn::AllTrue(kFloats, hn::Abs(values) < overflow)) break;
    const auto narrow = RoundBitsAway<16>(hn::BitCast(kIntegers, values));
    hn::StoreU(hn::DemoteTo(d, narrow), d, out + i);
  }
  return i;
}

int64_t ToF16(std::span<const float> in, uint16_t* out) {
  const hn::Rebind<uint16_t, decltype(kFloats)> d;
  int64_t i = 0;
  for (; i + kWidth <= std::ssize(in); i += kWidth) {
    const auto values = hn::LoadU(kFloats, &in[i]);
    const auto magnitudes = hn::Abs(values);
    if (!hn::AllTrue(kFloats, magnitudes < hn::Set(kFloats, 65520.0F))) break;
#if HWY_TARGET == HWY_AVX2
    const hn::Rebind<hwy::float16_t, decltype(kFloats)> halves;
    hn::StoreU(hn::BitCast(d, hn::DemoteTo(halves, values)), d, out + i);
#else
    const auto bits = hn::BitCast(kIntegers, magnitudes) -
                      hn::Set(kIntegers, (127 - 15) << 23);
    // Adding a half rounds to units of 2^-24, as a subnormal f16 needs.
    const auto half = hn::Set(kFloats, 0.5F);
    const auto narrow =
        hn::IfThenElse(bits < hn::Set(kIntegers, 1 << 23),
                       hn::BitCast(kIntegers, magnitudes + half) -
                           hn::BitCast(kIntegers, half),
                       RoundBitsAway<13>(bits));
    const auto sign = hn::ShiftRight<16>(hn::BitCast(kIntegers, values)) &
                      hn::Set(kIntegers, 0x8000);
    hn::StoreU(hn::DemoteTo(d, narrow | sign), d, out + i);
#endif
  }
  return i;
}

int64_t CastFloats(std::span<const float> in, DType to, bool saturate,
                   void* out) {
  // One lane at a time gains nothing.
  if (kWidth == 1) return 0;
  switch (to) {
    case DType::kU8:
      return ToIntegers(in, saturate, static_cast<uint8_t*>(out));
    case DType::kI8:
      return ToIntegers(in, saturate, static_cast<int8_t*>(out));
    case DType::kU16:
      return ToIntegers(in, saturate, static_cast<uint16_t*>(out));
    case DType::kI16:
      return ToIntegers(in, saturate, static_cast<int16_t*>(out));
    case DType::kI32:
      return ToI32(in, static_cast<int32_t*>(out));
    case DType::kF16:
      return ToF16(in, static_cast<uint16_t*>(out));
    case DType::kBF16:
      return ToBF16(in, static_cast<int16_t*>(out));
    default:
      return 0;
  }
}

}  // namespace
}  // namespace shapeline::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shapeline::internal {

HWY_EXPORT(CastFloats);
int64_t CastFloats(std::span<const float> in, DType to, bool saturate,
                   std::byte* out) {
  return SL_DISPATCH(CastFloats)(in, to, saturate, out);
}

}  // namespace shapeline::internal
#endif
