#include "shapeline/io/internal/image/pixels.h"

#include <array>
#include <cstring>
#include <limits>

#include "shapeline/base/errors.h"

namespace shapeline::internal {
namespace {

using Rgb = std::array<uint32_t, 3>;

// The weights of ITU-R BT.601, in 16 bits. They add up to one, so grey stays.
uint32_t Luma(const Rgb& color) {
  return (19595 * color[0] + 38470 * color[1] + 7471 * color[2] + 32768) >> 16;
}

// False if a pixel is not opaque, and must be.
template <typename Out, int Channels>
bool ConvertEachPixel(bool wide, const DecodeImageOptions& to,
                      const uint8_t* in, int64_t count, std::byte* out,
                      int64_t step) {
  constexpr uint32_t kFull = std::numeric_limits<Out>::max();
  const uint32_t widening = to.indices ? 1 : kFull / 255;
  const int channels = to.channels;
  const auto next = [&]() -> uint32_t {
    const uint32_t high = *in++;
    if (!wide) return high * widening;
    const uint32_t low = *in++;
    return sizeof(Out) == 1 ? high : high << 8 | low;
  };
  for (int64_t i = 0; i < count; ++i) {
    const uint32_t first = next();
    Rgb color = {first, Channels < 3 ? first : next(),
                 Channels < 3 ? first : next()};
    const uint32_t alpha = Channels % 2 == 0 ? next() : kFull;
    Out* pixel = reinterpret_cast<Out*>(out + i * step);
    if (channels % 2 == 0) {
      pixel[channels - 1] = alpha;
    } else if (alpha != kFull && to.alpha != AlphaPolicy::kDrop) {
      if (to.alpha == AlphaPolicy::kOpaque) return false;
      for (int c = 0; c < 3; ++c) {
        const uint32_t behind = to.background[c] * widening * (kFull - alpha);
        color[c] = (color[c] * alpha + behind + kFull / 2) / kFull;
      }
    }
    if (channels < 3) {
      pixel[0] = Luma(color);
    } else {
      for (int c = 0; c < 3; ++c) pixel[c] = color[c];
    }
  }
  return true;
}

template <typename Out>
constexpr std::array kPixelConverters = {
    ConvertEachPixel<Out, 1>, ConvertEachPixel<Out, 2>,
    ConvertEachPixel<Out, 3>, ConvertEachPixel<Out, 4>};

}  // namespace

absl::Status ConvertPixels(const ImageHeader& from,
                           const DecodeImageOptions& to, const uint8_t* pixels,
                           int64_t count, std::byte* out, int64_t step) {
  const int channels = to.indices ? 1 : from.channels;
  const bool bytes = to.dtype == DType::kU8;
  if (bytes && from.bits == 8 && channels == to.channels && step == channels) {
    std::memcpy(out, pixels, count * channels);
    return absl::OkStatus();
  }
  const auto& converters =
      bytes ? kPixelConverters<uint8_t> : kPixelConverters<uint16_t>;
  if (converters[channels - 1](from.bits == 16, to, pixels, count, out, step)) {
    return absl::OkStatus();
  }
  return BadData(
      "it has transparent pixels; set `alpha` to kComposite or kDrop, or "
      "`channels` to ",
      to.channels + 1);
}

}  // namespace shapeline::internal
