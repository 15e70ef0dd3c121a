#include "shapeline/ops/internal/audio/convolver.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "shapeline/ops/internal/simd/frames.h"
#include "shapeline/ops/internal/simd/shuffle.h"

namespace shapeline::internal {

void Convolver::SetFilter(absl::Span<const float> taps) {
  const auto block = static_cast<int64_t>(
      std::bit_ceil(std::max<size_t>((taps.size() + kLanes - 1) / kLanes, 64)));
  fft_ = &ffts_.try_emplace(block, 2 * block).first->second;
  block_ = block;
  const int64_t spectrum = (2 * block_ + 2) * kLanes;
  memory_.Reset(DType::kF32, {3 * spectrum + 4 * block_ * kLanes});
  filter_ = reinterpret_cast<float*>(memory_.ref().data);
  spectra_ = filter_ + spectrum;
  previous_ = spectra_ + spectrum;
  signals_ = previous_ + spectrum;
  Gather(taps, 0, block_);
  fft_->Transform(signals_, Spectrum::kComplex, filter_);
}

void Convolver::Run(absl::Span<const float> signal, int64_t first,
                    absl::Span<float> out) {
  const float scale = 0.5F / static_cast<float>(block_);
  std::fill_n(previous_, (2 * block_ + 2) * kLanes, 0.0F);
  for (int64_t start = 0; start < first + std::ssize(out);
       start += block_ * kLanes) {
    Gather(signal, start - block_, 2 * block_);
    fft_->Transform(signals_, Spectrum::kComplex, spectra_);
    MultiplySpectra(filter_, previous_, spectra_, block_, signals_);
    std::swap(previous_, spectra_);
    // The Hartley transform is its own inverse, so no inverse FFT is needed.
    fft_->Transform(signals_, Spectrum::kComplex, spectra_);
    // Value block_ + i follows from the conjugate of bin block_ - i.
    for (int64_t i = 0; i < block_; ++i) {
      const float* const bin = &spectra_[2 * (block_ - i) * kLanes];
      float values[kLanes];
      for (int64_t lane = 0; lane < kLanes; ++lane) {
        values[lane] = (bin[lane] + bin[kLanes + lane]) * scale;
      }
      std::ranges::copy(values, &signals_[i * kLanes]);
    }
    blocks_.resize(kLanes * block_);
    TransposeMatrix({signals_, kLanes * kFloatBytes, blocks_.data(),
                     block_ * kFloatBytes, block_, kLanes, kFloatBytes});
    const int64_t begin = std::max(start, first);
    const int64_t end =
        std::min(start + kLanes * block_, first + std::ssize(out));
    if (begin < end) {
      std::copy_n(&blocks_[begin - start], end - begin, &out[begin - first]);
    }
  }
}

void Convolver::Gather(absl::Span<const float> values, int64_t first,
                       int64_t count) {
  const int64_t size = (kLanes - 1) * block_ + count;
  const int64_t begin = std::max<int64_t>(first, 0);
  const int64_t end = std::min(first + size, std::ssize(values));
  const bool inside = end - begin == size;
  if (!inside) blocks_.assign(size, 0);
  if (!inside && begin < end) {
    std::copy_n(&values[begin], end - begin, &blocks_[begin - first]);
  }
  TransposeMatrix({inside ? &values[first] : blocks_.data(),
                   block_ * kFloatBytes, signals_, kLanes * kFloatBytes, kLanes,
                   count, kFloatBytes});
  std::fill_n(&signals_[count * kLanes], (2 * block_ - count) * kLanes, 0.0F);
}

}  // namespace shapeline::internal
