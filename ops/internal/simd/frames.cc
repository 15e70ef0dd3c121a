#include "shapeline/ops/internal/simd/frames.h"

#include <algorithm>
#include <cstring>
#include <numbers>

#include "shapeline/ops/internal/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shapeline/ops/internal/simd/frames.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "shapeline/ops/internal/simd/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace shapeline::internal::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<float, kLanes> kFloats;
constexpr int64_t kWidth = hn::MaxLanes(kFloats);
using Floats = hn::Vec<hn::CappedTag<float, kLanes>>;

HWY_INLINE Floats Splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Floats Get(const float* from) { return hn::LoadU(kFloats, from); }
HWY_INLINE void Put(Floats values, float* to) {
  hn::StoreU(values, kFloats, to);
}

// As std::max. What hn::Max makes of NaN depends on the processor.
HWY_INLINE Floats Larger(Floats a, Floats b) {
  return hn::IfThenElse(a < b, b, a);
}

void InterleaveFrames(const std::array<const float*, kLanes>& all_frames,
                      std::span<const float> weights, float* out) {
  constexpr int64_t kSide = std::min<int64_t>(kWidth, 4);
  const std::array<const float*, kLanes> frames = all_frames;
  const int64_t size = std::ssize(weights);
  int64_t i = 0;
  for (; i + kWidth <= size; i += kWidth) {
    const Floats factors = Get(&weights[i]);
#pragma GCC unroll 8
    for (int64_t lane = 0; lane < kLanes; lane += kSide) {
      Floats tile[kSide];
#pragma GCC unroll 4
      for (int j = 0; j < kSide; ++j) {
        tile[j] = Get(frames[lane + j] + i) * factors;
      }
      TransposeBlocks(kFloats, tile);
#pragma GCC unroll 4
      for (int j = 0; j < kSide; ++j) {
        StoreBlocks(tile[j], kFloats, out + (i + j) * kLanes + lane,
                    kSide * kLanes);
      }
    }
  }
  for (; i < size; ++i) {
    for (int j = 0; j < kLanes; ++j) {
      out[i * kLanes + j] = frames[j][i] * weights[i];
    }
  }
}

void ConditionFrames(float preemphasis, std::span<const float> window,
                     float* frames) {
  const int64_t size = std::ssize(window);
  for (float* lane = frames; lane < frames + kLanes; lane += kWidth) {
    Floats sum = Splat(0);
    for (int64_t i = 0; i < size; ++i) sum = sum + Get(lane + i * kLanes);
    const Floats mean = sum / Splat(static_cast<float>(size));
    Floats previous = Get(lane) - mean;
    for (int64_t i = 0; i < size; ++i) {
      const Floats sample = Get(lane + i * kLanes) - mean;
      Put((sample - previous * Splat(preemphasis)) * Splat(window[i]),
          lane + i * kLanes);
      previous = sample;
    }
  }
}

// The natural logarithm of positive numbers, to within a few units in the last
// place. Infinity and NaN stay.
HWY_INLINE Floats Logarithm(Floats signed_x) {
  const hn::RebindToSigned<decltype(kFloats)> d;
  const auto root_of_half = hn::Set(d, 0x3F3504F3);
  const Floats x = hn::Abs(signed_x);
  const auto subnormal = x < Splat(0x1p-126F);
  const Floats normal = hn::IfThenElse(subnormal, x * Splat(0x1p24F), x);
  // x = m * 2^e with m near 1, and log(m) = 2 * atanh((m - 1) / (m + 1)).
  const auto shifted = hn::BitCast(d, normal) - root_of_half;
  const Floats e = hn::ConvertTo(kFloats, hn::ShiftRight<23>(shifted)) -
                   hn::IfThenElseZero(subnormal, Splat(24));
  const Floats m =
      hn::BitCast(kFloats, (shifted & hn::Set(d, 0x007FFFFF)) + root_of_half);
  const Floats s = (m - Splat(1)) / (m + Splat(1));
  const Floats z = s * s;
  const Floats series =
      z * (Splat(2.0F / 3) +
           z * (Splat(2.0F / 5) + z * (Splat(2.0F / 7) + z * Splat(2.0F / 9))));
  const Floats log =
      e * Splat(std::numbers::ln2_v<float>) + (s + s + s * series);
  return hn::IfThenElse(hn::IsFinite(x), log, x);
}

void SumLogBands(std::span<const MelFilter> filters, float offset, float least,
                 const float* spectrum, float* bands) {
  for (int64_t lane = 0; lane < kLanes; lane += kWidth) {
    float* band = bands + lane;
    for (const MelFilter& filter : filters) {
      int64_t at = filter.first * kLanes + lane;
      Floats sum = Splat(offset);
      for (const float weight : filter.weights) {
        sum = sum + Get(spectrum + at) * Splat(weight);
        at += kLanes;
      }
      Put(sum, band);
      band += kLanes;
    }
  }
  for (int64_t i = 0; i < std::ssize(filters) * kLanes; i += kWidth) {
    Put(Larger(Logarithm(Get(bands + i)), Splat(least)), bands + i);
  }
}

float StoreColumns(const float* frames, int64_t values, int64_t count,
                   float peak, float* out, int64_t pitch) {
  float peaks[kLanes];
  for (int64_t lane = 0; lane < kLanes; lane += kWidth) {
    Floats largest = Splat(peak);
    for (int64_t i = 0; i < values; ++i) {
      largest = Larger(largest, Get(frames + i * kLanes + lane));
    }
    Put(largest, peaks + lane);
  }
  for (int64_t i = 0; i < values; ++i) {
    // There are more rows than the processor prefetches by itself.
    __builtin_prefetch(out + i * pitch + 2 * kLanes, 1);
    // A size that the compiler knows makes the usual copy a move or two.
    if (count == kLanes) {
      std::memcpy(out + i * pitch, frames + i * kLanes, kLanes * sizeof(float));
    } else {
      std::copy_n(frames + i * kLanes, count, out + i * pitch);
    }
  }
  return *std::max_element(peaks, peaks + count);
}

void MultiplySpectra(const float* filter, const float* before, const float* now,
                     int64_t block, float* out) {
  // Several bins are laid out before any is read, since a load that spans two
  // recent stores has to wait for them.
  constexpr int64_t kBins = 32;
  alignas(64) float blocks[2 * kBins][2 * kLanes];
  for (int64_t first = 0; first <= block; first += kBins) {
    const int64_t bins = std::min(kBins, block + 1 - first);
    for (int64_t i = 0; i < 2 * bins; ++i) {
      for (int64_t lane = 0; lane < kLanes; lane += kWidth) {
        const int64_t at = (2 * first + i) * kLanes + lane;
        Put(Get(before + at), blocks[i] + lane);
        Put(Get(now + at), blocks[i] + kLanes + lane);
      }
    }
    for (int64_t i = 0; i < bins; ++i) {
      const int64_t bin = first + i;
      for (int64_t lane = 0; lane < kLanes; lane += kWidth) {
        Floats real = Splat(0);
        Floats imaginary = Splat(0);
        for (int64_t delay = 0; delay < kLanes; ++delay) {
          const Floats a = Get(blocks[2 * i] + kLanes + lane - delay);
          const Floats b = Get(blocks[2 * i + 1] + kLanes + lane - delay);
          const Floats c = Splat(filter[2 * bin * kLanes + delay]);
          const Floats d = Splat(filter[(2 * bin + 1) * kLanes + delay]);
          real = real + (a * c - b * d);
          imaginary = imaginary + (a * d + b * c);
        }
        Put(real - imaginary, out + bin * kLanes + lane);
        if (bin == 0) continue;
        Put(real + imaginary, out + (2 * block - bin) * kLanes + lane);
      }
    }
  }
}

}  // namespace
}  // namespace shapeline::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shapeline::internal {

HWY_EXPORT(InterleaveFrames);
void InterleaveFrames(const std::array<const float*, kLanes>& frames,
                      std::span<const float> weights, float* out) {
  SL_DISPATCH(InterleaveFrames)(frames, weights, out);
}

HWY_EXPORT(ConditionFrames);
void ConditionFrames(float preemphasis, std::span<const float> window,
                     float* frames) {
  SL_DISPATCH(ConditionFrames)(preemphasis, window, frames);
}

HWY_EXPORT(SumLogBands);
void SumLogBands(std::span<const MelFilter> filters, float offset, float least,
                 const float* spectrum, float* bands) {
  SL_DISPATCH(SumLogBands)(filters, offset, least, spectrum, bands);
}

HWY_EXPORT(StoreColumns);
float StoreColumns(const float* frames, int64_t values, int64_t count,
                   float peak, float* out, int64_t pitch) {
  return SL_DISPATCH(StoreColumns)(frames, values, count, peak, out, pitch);
}

HWY_EXPORT(MultiplySpectra);
void MultiplySpectra(const float* filter, const float* before, const float* now,
                     int64_t block, float* out) {
  SL_DISPATCH(MultiplySpectra)(filter, before, now, block, out);
}

}  // namespace shapeline::internal
#endif
