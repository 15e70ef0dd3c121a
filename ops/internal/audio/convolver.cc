#include "shapeline/ops/internal/audio/convolver.h"

#include <algorithm>
#include <bit>

#include "shapeline/ops/internal/vectorized.h"

namespace shapeline::internal {

void Convolver::SetFilter(absl::Span<const float> taps) {
  const auto block = static_cast<int64_t>(
      std::bit_ceil(std::max<size_t>((taps.size() + kLanes - 1) / kLanes, 64)));
  if (block != block_) fft_ = RealFft(2 * block);
  block_ = block;
  signals_.resize(4 * block_ * kLanes);
  filter_.resize((2 * block_ + 2) * kLanes);
  Gather(taps, 0, block_);
  fft_.Transform(signals_.data(), Spectrum::kComplex, filter_.data());
}

void Convolver::Run(absl::Span<const float> signal, int64_t first,
                    absl::Span<float> out) {
  const float scale = 0.5F / static_cast<float>(block_);
  spectra_.resize(filter_.size());
  previous_.assign(filter_.size(), 0);
  for (int64_t start = 0; start < first + std::ssize(out);
       start += block_ * kLanes) {
    Gather(signal, start - block_, 2 * block_);
    fft_.Transform(signals_.data(), Spectrum::kComplex, spectra_.data());
    MultiplySpectra();
    previous_.swap(spectra_);
    // The Hartley transform is its own inverse, so no inverse FFT is needed.
    fft_.Transform(signals_.data(), Spectrum::kComplex, spectra_.data());
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      const int64_t at = start + lane * block_ - first;
      const int64_t end = std::min(block_, std::ssize(out) - at);
      for (int64_t i = std::max<int64_t>(-at, 0); i < end; ++i) {
        // Value block_ + i follows from the conjugate of this bin.
        const float* const bin = &spectra_[2 * (block_ - i) * kLanes + lane];
        out[at + i] = (bin[0] + bin[kLanes]) * scale;
      }
    }
  }
}

void Convolver::Gather(absl::Span<const float> values, int64_t first,
                       int64_t count) {
  std::fill_n(signals_.begin(), 2 * block_ * kLanes, 0.0F);
  for (int64_t lane = 0; lane < kLanes; ++lane, first += block_) {
    const int64_t end = std::min(count, std::ssize(values) - first);
    for (int64_t i = std::max<int64_t>(-first, 0); i < end; ++i) {
      signals_[i * kLanes + lane] = values[first + i];
    }
  }
}

// Sums each partition times the block that many earlier, and leaves the sum in
// signals_ as a Hartley spectrum: the real part less the imaginary one.
void Convolver::MultiplySpectra() {
  Vectorized([block = block_, filter = filter_.data(), now = spectra_.data(),
              before = previous_.data(), out = signals_.data()] {
    for (int64_t bin = 0; bin <= block; ++bin) {
      float reals[2 * kLanes];
      float imaginaries[2 * kLanes];
      StoreLanes(LoadLanes(before, 2 * bin), reals, 0);
      StoreLanes(LoadLanes(now, 2 * bin), reals, 1);
      StoreLanes(LoadLanes(before, 2 * bin + 1), imaginaries, 0);
      StoreLanes(LoadLanes(now, 2 * bin + 1), imaginaries, 1);
      Lanes real = {};
      Lanes imaginary = {};
      for (int64_t delay = 0; delay < kLanes; ++delay) {
        const Lanes a = LoadLanes(reals + kLanes - delay);
        const Lanes b = LoadLanes(imaginaries + kLanes - delay);
        const float c = filter[2 * bin * kLanes + delay];
        const float d = filter[(2 * bin + 1) * kLanes + delay];
        real += a * c - b * d;
        imaginary += a * d + b * c;
      }
      StoreLanes(real - imaginary, out, bin);
      if (bin > 0) StoreLanes(real + imaginary, out, 2 * block - bin);
    }
  });
}

}  // namespace shapeline::internal
