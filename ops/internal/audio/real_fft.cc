#include "shapeline/ops/internal/audio/real_fft.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "shapeline/ops/internal/vectorized.h"

namespace shapeline::internal {
namespace {

using Twiddle = std::complex<float>;

struct Point {
  Lanes re;
  Lanes im;
};

SL_INLINE Point operator+(const Point& a, const Point& b) {
  return {a.re + b.re, a.im + b.im};
}

SL_INLINE Point operator-(const Point& a, const Point& b) {
  return {a.re - b.re, a.im - b.im};
}

SL_INLINE Point operator*(const Point& a, const Twiddle& by) {
  return {a.re * by.real() - a.im * by.imag(),
          a.re * by.imag() + a.im * by.real()};
}

SL_INLINE Point LoadPoint(const float* points, int64_t index) {
  return {LoadLanes(points, 2 * index), LoadLanes(points, 2 * index + 1)};
}

SL_INLINE void StorePoint(const Point& point, float* points, int64_t index) {
  StoreLanes(point.re, points, 2 * index);
  StoreLanes(point.im, points, 2 * index + 1);
}

Twiddle RootOfUnity(int64_t power, int64_t order) {
  return Twiddle(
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

// Each butterfly transforms the points 0, `stride` and so on in place.
SL_INLINE void Butterfly2(float* points, int64_t stride, const Twiddle* by) {
  const Point a = LoadPoint(points, 0);
  const Point b = LoadPoint(points, stride);
  StorePoint(a + b, points, 0);
  StorePoint((a - b) * by[0], points, stride);
}

template <bool Twiddled>
SL_INLINE void Butterfly4(float* points, int64_t stride, const Twiddle* by) {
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
// conjugate.
SL_INLINE void OddButterfly(float* points, int64_t stride, const Twiddle* by,
                            int64_t radix, const Twiddle* roots, float* spare) {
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
    Point sines = {};
    for (int64_t q = 1, power = p; q <= radix / 2; ++q) {
      const Point sum = LoadPoint(spare, q);
      const Point gap = LoadPoint(spare, radix - q);
      const Twiddle& root = roots[power];
      cosines = cosines + Point{sum.re * root.real(), sum.im * root.real()};
      sines = sines + Point{gap.im * -root.imag(), gap.re * root.imag()};
      power += power + p < radix ? p : p - radix;
    }
    StorePoint((cosines + sines) * by[p - 1], points, p * stride);
    StorePoint((cosines - sines) * by[radix - p - 1], points,
               (radix - p) * stride);
  }
}

SL_INLINE void StoreBin(const Point& bin, bool complex, float* bins,
                        int64_t index) {
  if (complex) return StorePoint(bin, bins, index);
  StoreLanes(bin.re * bin.re + bin.im * bin.im, bins, index);
}

// The transforms of the even and the odd values are the parts of `points` that
// are symmetric and antisymmetric about its middle.
SL_INLINE void Unpack(const float* points, int64_t count, const int64_t* places,
                      const Twiddle* by, bool complex, float* bins) {
  for (int64_t k = 0; k <= count / 2; ++k) {
    const Point a = LoadPoint(points, places[k]);
    const Point b = LoadPoint(points, places[k == 0 ? 0 : count - k]);
    const Point even = {(a.re + b.re) * 0.5F, (a.im - b.im) * 0.5F};
    const Point odd = Point{a.im + b.im, b.re - a.re} * by[k];
    StoreBin({even.re - odd.re, odd.im - even.im}, complex, bins, count - k);
    StoreBin(even + odd, complex, bins, k);
  }
}

}  // namespace

RealFft::RealFft(int64_t size)
    : size_(size), points_(size % 2 == 0 ? size / 2 : size), places_(points_) {
  for (int64_t block = points_; block > 1; block = passes_.back().stride) {
    const int64_t radix = NextRadix(block);
    Pass& pass = passes_.emplace_back(Pass{radix, block / radix, {}, {}});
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
  for (int64_t k = 0; k < points_; ++k) {
    int64_t digits = k;
    for (const Pass& pass : passes_) {
      places_[k] += digits % pass.radix * pass.stride;
      digits /= pass.radix;
    }
  }
  for (int64_t k = 0; k <= points_ / 2; ++k) {
    unpacking_.push_back(RootOfUnity(k, size) * 0.5F);
  }
}

void RealFft::Transform(float* signals, Spectrum spectrum, float* bins) {
  Vectorized([this, signals, spectrum, bins] {
    const int64_t points = points_;
    const bool packed = points != size_;
    for (int64_t i = points - 1; !packed && i >= 0; --i) {
      StorePoint({LoadLanes(signals, i), Lanes{}}, signals, i);
    }
    for (const Pass& pass : passes_) {
      const int64_t radix = pass.radix;
      const int64_t stride = pass.stride;
      const Twiddle* twiddles = pass.twiddles.data();
      for (int64_t block = 0; block < points; block += radix * stride) {
        float* first = signals + 2 * kLanes * block;
        if (radix == 4) {
          Butterfly4<false>(first, stride, twiddles);
          for (int64_t j = 1; j < stride; ++j) {
            Butterfly4<true>(first + 2 * kLanes * j, stride, twiddles + 3 * j);
          }
          continue;
        }
        for (int64_t j = 0; j < stride; ++j) {
          if (radix == 2) {
            Butterfly2(first + 2 * kLanes * j, stride, twiddles + j);
          } else {
            OddButterfly(first + 2 * kLanes * j, stride,
                         twiddles + (radix - 1) * j, radix, pass.roots.data(),
                         spare_.data());
          }
        }
      }
    }
    const bool complex = spectrum == Spectrum::kComplex;
    const int64_t count = size_ / 2 + 1;
    if (packed) {
      Unpack(signals, points, places_.data(), unpacking_.data(), complex, bins);
    }
    for (int64_t k = 0; !packed && k < count; ++k) {
      StoreBin(LoadPoint(signals, places_[k]), complex, bins, k);
    }
    if (spectrum != Spectrum::kMagnitude) return;
    for (int64_t i = 0; i < count * kLanes; ++i) bins[i] = std::sqrt(bins[i]);
  });
}

}  // namespace shapeline::internal
