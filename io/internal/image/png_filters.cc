#include "shapeline/io/internal/image/png_filters.h"

#include <cstring>

#include "shapeline/ops/internal/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shapeline/io/internal/image/png_filters.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace shapeline::internal::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

enum PngFilter : uint8_t { kNone, kSub, kUp, kAverage, kPaeth };

// A pixel depends on the one before it, so a vector holds just one: a byte in
// each lane. The lanes beyond it compute bytes that the next pixel overwrites.
constexpr hn::CappedTag<int16_t, 8> kWide;
constexpr hn::Rebind<uint8_t, hn::CappedTag<int16_t, 8>> kBytes;
using WidePixel = hn::Vec<hn::CappedTag<int16_t, 8>>;

HWY_INLINE WidePixel LoadPixel(const uint8_t* from) {
  return hn::PromoteTo(kWide, hn::LoadU(kBytes, from));
}

template <PngFilter Filter>
HWY_INLINE WidePixel Predict(WidePixel left, WidePixel up, WidePixel corner) {
  if (Filter == kSub) return left;
  if (Filter == kAverage) return hn::ShiftRight<1>(left + up);
  // Whichever is nearest to left + up - corner, the earlier in a tie.
  const WidePixel from_left = hn::Abs(up - corner);
  const WidePixel from_up = hn::Abs(left - corner);
  const WidePixel from_corner = hn::Abs(left + (up - corner - corner));
  const WidePixel other = hn::IfThenElse(from_up > from_corner, corner, up);
  return hn::IfThenElse(from_left > hn::Min(from_up, from_corner), other, left);
}

template <PngFilter Filter>
void UnfilterPixels(const uint8_t* in, const uint8_t* above, int64_t bytes,
                    int64_t pixel_bytes, uint8_t* out) {
  // With vectors of one lane, it takes a pass for each byte of a pixel.
  const int64_t lanes = hn::Lanes(kWide);
  for (int64_t first = 0; first < pixel_bytes; first += lanes) {
    WidePixel left = hn::Zero(kWide);
    WidePixel corner = left;
    for (int64_t at = first; at < bytes; at += pixel_bytes) {
      const WidePixel up = LoadPixel(above + at);
      left = (LoadPixel(in + at) + Predict<Filter>(left, up, corner)) &
             hn::Set(kWide, 0xFF);
      corner = up;
      hn::StoreU(hn::DemoteTo(kBytes, left), kBytes, out + at);
    }
  }
}

bool UnfilterPngRow(int filter, const uint8_t* in, const uint8_t* above,
                    int64_t bytes, int64_t pixel_bytes, uint8_t* out) {
  switch (filter) {
    case kNone:
      std::memcpy(out, in, bytes);
      return true;
    case kSub:
      UnfilterPixels<kSub>(in, above, bytes, pixel_bytes, out);
      return true;
    case kUp:
      for (int64_t i = 0; i < bytes; ++i) out[i] = in[i] + above[i];
      return true;
    case kAverage:
      UnfilterPixels<kAverage>(in, above, bytes, pixel_bytes, out);
      return true;
    case kPaeth:
      UnfilterPixels<kPaeth>(in, above, bytes, pixel_bytes, out);
      return true;
    default:
      return false;
  }
}

}  // namespace
}  // namespace shapeline::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shapeline::internal {

HWY_EXPORT(UnfilterPngRow);
bool UnfilterPngRow(int filter, const uint8_t* in, const uint8_t* above,
                    int64_t bytes, int64_t pixel_bytes, uint8_t* out) {
  return SL_DISPATCH(UnfilterPngRow)(filter, in, above, bytes, pixel_bytes,
                                     out);
}

}  // namespace shapeline::internal
#endif
