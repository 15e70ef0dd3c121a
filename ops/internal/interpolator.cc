#include "shapeline/ops/internal/interpolator.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "shapeline/base/errors.h"
#include "shapeline/ops/internal/mirror.h"
#include "shapeline/ops/internal/vectorized.h"

namespace shapeline::internal {
namespace {

// Keys, "Cubic convolution interpolation for digital image processing", 1981.
double Cubic(double distance) {
  const double x = std::abs(distance);
  const double square = x * x;
  const double cube = square * x;
  if (x <= 1) return 1.5 * cube - 2.5 * square + 1;
  return x <= 2 ? -0.5 * cube + 2.5 * square - 4 * x + 2 : 0;
}

double Triangle(double distance) {
  return std::max(1 - std::abs(distance), 0.0);
}

template <typename T, typename Real>
SL_INLINE T ToPixel(Real value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<int32_t>(
        std::clamp<Real>(value + Real{0.5}, 0, std::numeric_limits<T>::max())));
  }
  return static_cast<T>(value);
}

// The weighted sum of kCount neighbouring values over the taps. Each source is
// `pitch` values after the last.
template <int kCount, typename Real, typename T>
SL_INLINE void BlendRun(const T* in, int64_t pitch, const int64_t* sources,
                        const double* weights, int64_t taps, T* out) {
  Real sums[kCount] = {};
  for (int64_t tap = 0; tap < taps; ++tap) {
    if (weights[tap] == 0) continue;
    const auto weight = static_cast<Real>(weights[tap]);
    const T* const source = in + sources[tap] * pitch;
    for (int i = 0; i < kCount; ++i) sums[i] += weight * source[i];
  }
  for (int i = 0; i < kCount; ++i) out[i] = ToPixel<T>(sums[i]);
}

}  // namespace

absl::Status RequirePixels(const Shape& image) {
  if (image[0] > 0 && image[1] > 0) return absl::OkStatus();
  return BadData("an image of the extents ", image, " has no pixels");
}

void Interpolator::Run(const TensorRef& in, const MutableTensorRef& out) {
  if (out.shape.elements() == 0) return;
  if (in.shape[axis_] != from_ || out.shape[axis_] != to_) {
    MakeTaps(in.shape[axis_], out.shape[axis_]);
  }
  if (options_.method == Interpolation::kNearest) {
    Pick(in, out);
  } else if (in.dtype == DType::kU8) {
    Blend<uint8_t>(in, out);
  } else if (in.dtype == DType::kU16) {
    Blend<uint16_t>(in, out);
  } else {
    Blend<float>(in, out);
  }
}

void Interpolator::MakeTaps(int64_t from, int64_t to) {
  from_ = from;
  to_ = to;
  sources_.clear();
  weights_.clear();
  // A factor holds exactly, also where the size was rounded up.
  const bool by_size = options_.height != 0 || options_.width != 0;
  const int64_t up = by_size ? to : options_.enlarge;
  const int64_t down = by_size ? from : options_.shrink;
  if (options_.method == Interpolation::kNearest) {
    for (int64_t i = 0; i < to; ++i) {
      sources_.push_back(std::min((2 * i + 1) * down / (2 * up), from - 1));
    }
    return;
  }
  const bool cubic = options_.method == Interpolation::kBicubic;
  const double scale = static_cast<double>(up) / static_cast<double>(down);
  const double squeeze = options_.antialias ? std::min(scale, 1.0) : 1;
  const double reach = (cubic ? 2 : 1) / squeeze;
  taps_ = static_cast<int64_t>(std::ceil(2 * reach)) + 1;
  for (int64_t i = 0; i < to; ++i) {
    const double centre = (static_cast<double>(i) + 0.5) / scale - 0.5;
    const auto first = static_cast<int64_t>(std::floor(centre - reach)) + 1;
    double sum = 0;
    for (int64_t source = first; source < first + taps_; ++source) {
      const double distance = (centre - static_cast<double>(source)) * squeeze;
      weights_.push_back(squeeze *
                         (cubic ? Cubic(distance) : Triangle(distance)));
      sum += weights_.back();
      sources_.push_back(options_.mirror_edges
                             ? MirrorIndex(source, from)
                             : std::clamp<int64_t>(source, 0, from - 1));
    }
    for (int64_t tap = 0; tap < taps_; ++tap) weights_[i * taps_ + tap] /= sum;
  }
}

void Interpolator::Pick(const TensorRef& in,
                        const MutableTensorRef& out) const {
  const int64_t lines = axis_ == 0 ? 1 : in.shape[0];
  const int64_t piece = in.bytes() / lines / from_;
  std::byte* next = out.data;
  for (int64_t line = 0; line < lines; ++line) {
    for (const int64_t source : sources_) {
      next =
          std::copy_n(in.data + (line * from_ + source) * piece, piece, next);
    }
  }
}

template <typename T>
void Interpolator::Blend(const TensorRef& in,
                         const MutableTensorRef& out) const {
  const int64_t lines = axis_ == 0 ? 1 : in.shape[0];
  const auto blend = [&]<typename Real>(Real) {
    Vectorized([lines, piece = in.shape.elements() / lines / from_,
                from = from_, to = to_, taps = taps_,
                all_sources = sources_.data(), all_weights = weights_.data(),
                pixels = reinterpret_cast<const T*>(in.data),
                result = reinterpret_cast<T*>(out.data)] {
      for (int64_t index = 0; index < lines; ++index) {
        const T* const line = pixels + index * from * piece;
        for (int64_t place = 0; place < to; ++place) {
          const int64_t* const sources = all_sources + place * taps;
          const double* const weights = all_weights + place * taps;
          T* const next = result + (index * to + place) * piece;
          int64_t i = 0;
          for (; i + 32 <= piece; i += 32)
            BlendRun<32, Real>(line + i, piece, sources, weights, taps,
                               next + i);
          for (; i + 3 <= piece; i += 3)
            BlendRun<3, Real>(line + i, piece, sources, weights, taps,
                              next + i);
          for (; i < piece; ++i)
            BlendRun<1, Real>(line + i, piece, sources, weights, taps,
                              next + i);
        }
      }
    });
  };
  precision_ == Precision::kSingle ? blend(0.0F) : blend(0.0);
}

void Resizer::Run(const TensorRef& in, const MutableTensorRef& out) {
  Shape between = in.shape;
  between[0] = out.shape[0];
  between_.Reset(in.dtype, between);
  height_.Run(in, between_.ref());
  width_.Run(between_.ref(), out);
}

}  // namespace shapeline::internal
