#include "shapeline/io/internal/image/png_filters.h"

#include <cstring>

#include "shapeline/ops/internal/vectorized.h"

namespace shapeline::internal {
namespace {

enum PngFilter : uint8_t { kNone, kSub, kUp, kAverage, kPaeth };

// A pixel depends on the one before it, so a vector holds just one: a byte in
// each lane. The lanes beyond it compute bytes that the next pixel overwrites.
using WidePixel = int16_t __attribute__((vector_size(16)));
using PixelBytes = uint8_t __attribute__((vector_size(16)));

SL_INLINE WidePixel LoadPixel(const uint8_t* from) {
  PixelBytes bytes;
  std::memcpy(&bytes, from, sizeof(bytes));
  return reinterpret_cast<WidePixel>(
      __builtin_shufflevector(bytes, PixelBytes{}, 0, 16, 1, 17, 2, 18, 3, 19,
                              4, 20, 5, 21, 6, 22, 7, 23));
}

SL_INLINE void StorePixel(WidePixel pixel, uint8_t* to) {
  const auto wide = reinterpret_cast<PixelBytes>(pixel);
  const PixelBytes bytes = __builtin_shufflevector(
      wide, wide, 0, 2, 4, 6, 8, 10, 12, 14, 0, 2, 4, 6, 8, 10, 12, 14);
  std::memcpy(to, &bytes, sizeof(bytes) / 2);
}

SL_INLINE WidePixel Magnitudes(WidePixel x) { return x < 0 ? -x : x; }

template <PngFilter Filter>
SL_INLINE WidePixel Predict(WidePixel left, WidePixel up, WidePixel corner) {
  if (Filter == kSub) return left;
  if (Filter == kAverage) return (left + up) >> 1;
  // Whichever is nearest to left + up - corner, the earlier in a tie.
  const WidePixel from_left = Magnitudes(up - corner);
  const WidePixel from_up = Magnitudes(left - corner);
  const WidePixel from_corner = Magnitudes(left + (up - corner - corner));
  const WidePixel other = from_up > from_corner ? corner : up;
  const WidePixel from_other = from_up < from_corner ? from_up : from_corner;
  return from_left > from_other ? other : left;
}

template <PngFilter Filter>
void UnfilterPixels(const uint8_t* in, const uint8_t* above, int64_t bytes,
                    int64_t pixel_bytes, uint8_t* out) {
  Vectorized([=] {
    WidePixel left = {};
    WidePixel corner = {};
    for (int64_t at = 0; at < bytes; at += pixel_bytes) {
      const WidePixel up = LoadPixel(above + at);
      // Adding bytes wraps round as the format wants, and carries nothing.
      left = reinterpret_cast<WidePixel>(
          reinterpret_cast<PixelBytes>(LoadPixel(in + at)) +
          reinterpret_cast<PixelBytes>(Predict<Filter>(left, up, corner)));
      corner = up;
      StorePixel(left, out + at);
    }
  });
}

}  // namespace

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
      Vectorized([=] {
        for (int64_t i = 0; i < bytes; ++i) out[i] = in[i] + above[i];
      });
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

}  // namespace shapeline::internal
