#include "shapeline/ops/internal/simd/real_fft.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "shapeline/ops/internal/simd/dispatch.h"
#include "shapeline/ops/internal/simd/frames.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shapeline/ops/internal/simd/real_fft.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <span>

HWY_BEFORE_NAMESPACE();
namespace shapeline::internal::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Twiddle = std::complex<float>;

constexpr hn::CappedTag<float, kLanes> kFloats;
using Lanes = hn::Vec<hn::CappedTag<float, kLanes>>;

HWY_INLINE Lanes Splat(float value) { return hn::Set(kFloats, value); }

HWY_INLINE Lanes LoadLanes(const float* values, int64_t index) {
  return hn::LoadU(kFloats, values + index * kLanes);
}

HWY_INLINE void StoreLanes(Lanes lanes, float* values, int64_t index) {
  hn::StoreU(lanes, kFloats, values + index * kLanes);
}

struct Point {
  Lanes re;
  Lanes im;
};

HWY_INLINE Point operator+(const Point& a, const Point& b) {
  return {a.re + b.re, a.im + b.im};
}

HWY_INLINE Point operator-(const Point& a, const Point& b) {
  return {a.re - b.re, a.im - b.im};
}

HWY_INLINE Point operator*(const Point& a, const Twiddle& by) {
  const Lanes re = Splat(by.real());
  const Lanes im = Splat(by.imag());
  return {a.re * re - a.im * im, a.re * im + a.im * re};
}

HWY_INLINE Point LoadPoint(const float* points, int64_t index) {
  return {LoadLanes(points, 2 * index), LoadLanes(points, 2 * index + 1)};
}

HWY_INLINE void StorePoint(const Point& point, float* points, int64_t index) {
  StoreLanes(point.re, points, 2 * index);
  StoreLanes(point.im, points, 2 * index + 1);
}

// Each butterfly transforms the points 0, `stride` and so on in place.
HWY_INLINE void Butterfly2(float* points, int64_t stride, const Twiddle* by) {
  const Point a = LoadPoint(points, 0);
  const Point b = LoadPoint(points, stride);
  StorePoint(a + b, points, 0);
  StorePoint((a - b) * by[0], points, stride);
}

template <bool Twiddled>
HWY_INLINE void Butterfly4(float* points, int64_t stride, const Twiddle* by) {
  const Point a = LoadPoint(points, 0);
  const Point b = LoadPoint(points, stride);
  const Point c = LoadPoint(points, 2 * stride);
  const Point d = LoadPoint(points, 3 * stride);
  const Point even = a + c;
  const Point odd = b + d;
  const Point near = a - c;
  const Point far = b - d;
  const Point first = {near.re + far.im, near.im - far.re};
  const Point second = even - odd;
  const Point third = {near.re - far.im, near.im + far.re};
  StorePoint(even + odd, points, 0);
  StorePoint(Twiddled ? first * by[0] : first, points, stride);
  StorePoint(Twiddled ? second * by[1] : second, points, 2 * stride);
  StorePoint(Twiddled ? third * by[2] : third, points, 3 * stride);
}

// Outputs p and radix - p share their products, since their roots are
// conjugate. With a `Radix` that is a constant, its loops are unrolled.
template <typename Radix>
HWY_INLINE void OddButterfly(float* points, int64_t stride, const Twiddle* by,
                             Radix radix, const Twiddle* roots, float* spare) {
  const Point first = LoadPoint(points, 0);
  Point total = first;
  for (int64_t q = 1; q <= radix / 2; ++q) {
    const Point a = LoadPoint(points, q * stride);
    const Point b = LoadPoint(points, (radix - q) * stride);
    StorePoint(a + b, spare, q);
    StorePoint(a - b, spare, radix - q);
    total = total + (a + b);
  }
  StorePoint(total, points, 0);
  for (int64_t p = 1; p <= radix / 2; ++p) {
    Point cosines = first;
    Point sines = {Splat(0), Splat(0)};
    int64_t power = p;
    for (int64_t q = 1; q <= radix / 2; ++q) {
      const Point sum = LoadPoint(spare, q);
      const Point gap = LoadPoint(spare, radix - q);
      const Lanes re = Splat(roots[power].real());
      const Lanes im = Splat(roots[power].imag());
      cosines = cosines + Point{sum.re * re, sum.im * re};
      sines = {sines.re - gap.im * im, sines.im + gap.re * im};
      power += power + p < radix ? p : p - radix;
    }
    StorePoint((cosines + sines) * by[p - 1], points, p * stride);
    StorePoint((cosines - sines) * by[radix - p - 1], points,
               (radix - p) * stride);
  }
}

void RunPass(const RealFft::Pass& pass, int64_t points, float* signals,
             float* spare) {
  const int64_t radix = pass.radix;
  const int64_t stride = pass.stride;
  const Twiddle* const twiddles = pass.twiddles.data();
  const Twiddle* const roots = pass.roots.data();
  for (int64_t block = 0; block < points; block += radix * stride) {
    float* first = signals + 2 * kLanes * block;
    if (radix == 4) {
      Butterfly4<false>(first, stride, twiddles);
      for (int64_t j = 1; j < stride; ++j) {
        Butterfly4<true>(first + 2 * kLanes * j, stride, twiddles + 3 * j);
      }
    } else if (radix == 2) {
      for (int64_t j = 0; j < stride; ++j) {
        Butterfly2(first + 2 * kLanes * j, stride, twiddles + j);
      }
    } else if (radix == 5) {  // As in Whisper's 400.
      for (int64_t j = 0; j < stride; ++j) {
        float registers[kLanes * 2 * 5];
        OddButterfly(first + 2 * kLanes * j, stride, twiddles + 4 * j,
                     std::integral_constant<int64_t, 5>(), roots, registers);
      }
    } else {
      for (int64_t j = 0; j < stride; ++j) {
        OddButterfly(first + 2 * kLanes * j, stride, twiddles + (radix - 1) * j,
                     radix, roots, spare);
      }
    }
  }
}

HWY_INLINE void StoreBin(const Point& bin, bool complex, float* bins,
                         int64_t index) {
  if (complex) return StorePoint(bin, bins, index);
  StoreLanes(bin.re * bin.re + bin.im * bin.im, bins, index);
}

// The transforms of the even and the odd values are the parts of `points` that
// are symmetric and antisymmetric about its middle.
HWY_INLINE void Unpack(const float* points, int64_t count,
                       const int64_t* places, const Twiddle* by, bool complex,
                       float* bins) {
  for (int64_t k = 0; k <= count / 2; ++k) {
    const Point a = LoadPoint(points, places[k]);
    const Point b = LoadPoint(points, places[k == 0 ? 0 : count - k]);
    const Point even = {(a.re + b.re) * Splat(0.5F),
                        (a.im - b.im) * Splat(0.5F)};
    const Point odd = Point{a.im + b.im, b.re - a.re} * by[k];
    StoreBin({even.re - odd.re, odd.im - even.im}, complex, bins, count - k);
    StoreBin(even + odd, complex, bins, k);
  }
}

// Of as many signals as a vector holds.
void TransformLanes(const RealFft::Plan& plan, float* signals,
                    Spectrum spectrum, float* bins, float* spare) {
  const bool packed = plan.points != plan.size;
  for (int64_t i = plan.points - 1; !packed && i >= 0; --i) {
    StorePoint({LoadLanes(signals, i), Splat(0)}, signals, i);
  }
  // Once a pass has left blocks that fit in the L1 cache, each of them goes
  // through all other passes.
  constexpr int64_t kCachedPoints = 256;
  std::span<const RealFft::Pass> passes = plan.passes;
  int64_t block = plan.points;
  for (; block > kCachedPoints; passes = passes.subspan(1)) {
    RunPass(passes.front(), plan.points, signals, spare);
    block = passes.front().stride;
  }
  for (int64_t first = 0; first < plan.points; first += block) {
    for (const RealFft::Pass& pass : passes)
      RunPass(pass, block, signals + 2 * kLanes * first, spare);
  }
  const bool complex = spectrum == Spectrum::kComplex;
  const int64_t count = plan.size / 2 + 1;
  if (packed) {
    Unpack(signals, plan.points, plan.places.data(), plan.unpacking.data(),
           complex, bins);
  }
  for (int64_t k = 0; !packed && k < count; ++k) {
    StoreBin(LoadPoint(signals, plan.places[k]), complex, bins, k);
  }
  for (int64_t k = 0; spectrum == Spectrum::kMagnitude && k < count; ++k) {
    StoreLanes(hn::Sqrt(LoadLanes(bins, k)), bins, k);
  }
}

void TransformSignals(const RealFft::Plan& plan, float* signals,
                      Spectrum spectrum, float* bins, float* spare) {
  for (size_t lane = 0; lane < kLanes; lane += hn::Lanes(kFloats)) {
    TransformLanes(plan, signals + lane, spectrum, bins + lane, spare);
  }
}

}  // namespace
}  // namespace shapeline::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shapeline::internal {

namespace {

std::complex<float> RootOfUnity(int64_t power, int64_t order) {
  return std::complex<float>(
      std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(power) /
                          static_cast<double>(order)));
}

// Fours come last, where they need no twiddles.
int64_t NextRadix(uint64_t block) {
  if (std::countr_zero(block) % 2 == 1) return 2;
  if (std::has_single_bit(block)) return 4;
  int64_t radix = 3;
  while (block % radix != 0) radix += 2;
  return radix;
}

}  // namespace

RealFft::RealFft(int64_t size) {
  plan_.size = size;
  plan_.points = size % 2 == 0 ? size / 2 : size;
  plan_.places.resize(plan_.points);
  for (int64_t block = plan_.points; block > 1;
       block = plan_.passes.back().stride) {
    const int64_t radix = NextRadix(block);
    Pass& pass = plan_.passes.emplace_back(Pass{radix, block / radix, {}, {}});
    for (int64_t p = 0; p < radix; ++p) {
      pass.roots.push_back(RootOfUnity(p, radix));
    }
    for (int64_t j = 0; j < pass.stride; ++j) {
      for (int64_t p = 1; p < radix; ++p) {
        pass.twiddles.push_back(RootOfUnity(j * p, block));
      }
    }
    spare_.resize(std::max<size_t>(spare_.size(), 2 * radix * kLanes));
  }
  for (int64_t k = 0; k < plan_.points; ++k) {
    int64_t digits = k;
    for (const Pass& pass : plan_.passes) {
      plan_.places[k] += digits % pass.radix * pass.stride;
      digits /= pass.radix;
    }
  }
  for (int64_t k = 0; k <= plan_.points / 2; ++k) {
    plan_.unpacking.push_back(RootOfUnity(k, size) * 0.5F);
  }
}

HWY_EXPORT(TransformSignals);
void RealFft::Transform(float* signals, Spectrum spectrum, float* bins) {
  SL_DISPATCH(TransformSignals)(plan_, signals, spectrum, bins, spare_.data());
}

}  // namespace shapeline::internal
#endif
