#include "shapeline/ops/internal/resizer.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>
#include <type_traits>

#include "shapeline/base/errors.h"
#include "shapeline/ops/internal/mirror.h"
#include "shapeline/ops/internal/simd/shuffle.h"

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

// A size that the compiler knows makes each copy a move or two.
template <typename Size>
void PickPixels(const std::byte* row, const std::vector<int64_t>& columns,
                Size size, std::byte* out) {
  for (const int64_t column : columns) {
    std::memcpy(out, row + column * size, size);
    out += size;
  }
}

}  // namespace

absl::Status RequirePixels(const Shape& image) {
  if (image[0] > 0 && image[1] > 0) return absl::OkStatus();
  return BadData("an image of the extents ", image, " has no pixels");
}

Resizer::Resizer(const ResizeOptions& options, Precision precision)
    : options_(options) {
  height_.weights.precision = width_.weights.precision = precision;
}

void Resizer::Run(const TensorRef& in, const MutableTensorRef& out) {
  if (out.shape.elements() == 0) return;
  Prepare(in.shape[0], out.shape[0], height_);
  Prepare(in.shape[1], out.shape[1], width_);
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

void Resizer::Prepare(int64_t from, int64_t to, Sampling& axis) const {
  if (from == axis.from && to == axis.to) return;
  axis.from = from;
  axis.to = to;
  // A factor holds exactly, also where the size was rounded up.
  const bool by_size = options_.height != 0 || options_.width != 0;
  const int64_t up = by_size ? to : options_.enlarge;
  const int64_t down = by_size ? from : options_.shrink;
  if (options_.method == Interpolation::kNearest) {
    axis.nearest.resize(to);
    for (int64_t i = 0; i < to; ++i) {
      axis.nearest[i] = std::min((2 * i + 1) * down / (2 * up), from - 1);
    }
    return;
  }
  const bool cubic = options_.method == Interpolation::kBicubic;
  const double scale = static_cast<double>(up) / static_cast<double>(down);
  const double squeeze = options_.antialias ? std::min(scale, 1.0) : 1;
  const double reach = (cubic ? 2 : 1) / squeeze;
  const int64_t span = static_cast<int64_t>(std::ceil(2 * reach)) + 1;
  BlendWeights& weights = axis.weights;
  weights.taps.clear();
  weights.starts.assign(1, 0);
  weights.most_taps = span;
  weights.exact = true;
  for (int64_t i = 0; i < to; ++i) {
    const double centre = (static_cast<double>(i) + 0.5) / scale - 0.5;
    const auto first = static_cast<int64_t>(std::floor(centre - reach)) + 1;
    double sum = 0;
    for (int64_t source = first; source < first + span; ++source) {
      const double distance = (centre - static_cast<double>(source)) * squeeze;
      const double weight =
          squeeze * (cubic ? Cubic(distance) : Triangle(distance));
      if (weight == 0) continue;
      sum += weight;
      BlendWeights::Tap& tap = weights.taps.emplace_back();
      tap.weight = weight;
      tap.source = options_.mirror_edges
                       ? MirrorIndex(source, from)
                       : std::clamp<int64_t>(source, 0, from - 1);
    }
    for (auto& tap : std::span(weights.taps).subspan(weights.starts.back())) {
      tap.weight /= sum;
      tap.single = static_cast<float>(tap.weight);
      const double steps = tap.weight * 0x1p14;
      weights.exact = weights.exact && steps == std::trunc(steps);
    }
    weights.starts.push_back(std::ssize(weights.taps));
  }
}

void Resizer::Pick(const TensorRef& in, const MutableTensorRef& out) const {
  const int64_t pixel = in.bytes() / height_.from / width_.from;
  const int64_t pitch = width_.to * pixel;
  for (int64_t y = 0; y < height_.to; ++y) {
    const std::byte* const row =
        in.data + height_.nearest[y] * width_.from * pixel;
    std::byte* const to = out.data + y * pitch;
    const auto pick = [&](auto size) {
      PickPixels(row, width_.nearest, size, to);
    };
    if (y > 0 && height_.nearest[y] == height_.nearest[y - 1]) {
      std::memcpy(to, to - pitch, pitch);
    } else if (pixel == 1) {
      pick(std::integral_constant<int64_t, 1>());
    } else if (pixel == 3) {
      pick(std::integral_constant<int64_t, 3>());
    } else if (pixel == 4) {
      pick(std::integral_constant<int64_t, 4>());
    } else {
      pick(pixel);
    }
  }
}

// It works on a band of rows at a time, which stays in the cache. The band is
// transposed, so that resizing its width blends whole rows too.
template <typename T>
void Resizer::Blend(const TensorRef& in, const MutableTensorRef& out) {
  constexpr int64_t kBand = 32;
  constexpr int64_t kSize = sizeof(T);
  const int64_t channels = in.shape.rank() == 3 ? in.shape[2] : 1;
  const int64_t in_width = width_.from * channels;
  const int64_t out_width = width_.to * channels;
  for (int64_t first = 0; first < height_.to;) {
    // A short band would not fill the vectors, so the last takes what is left.
    const int64_t left = height_.to - first;
    const int64_t rows = left < 2 * kBand ? left : kBand;
    band_.Reset(in.dtype, {rows, std::max(in_width, out_width)});
    transposed_.Reset(in.dtype, {in_width, rows});
    T* const band = reinterpret_cast<T*>(band_.ref().data);
    T* const transposed = reinterpret_cast<T*>(transposed_.ref().data);
    BlendRows(height_.weights, first, rows, in_width,
              reinterpret_cast<const T*>(in.data), band);
    TransposeMatrix({band, in_width * kSize, transposed, rows * kSize, rows,
                     in_width, kSize});
    BlendRows(width_.weights, 0, width_.to, channels * rows, transposed, band);
    TransposeMatrix({band, rows * kSize, out.data + first * out_width * kSize,
                     out_width * kSize, out_width, rows, kSize});
    first += rows;
  }
}

}  // namespace shapeline::internal
