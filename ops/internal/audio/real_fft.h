#pragma once

#include <complex>
#include <cstdint>
#include <vector>

#include "shapeline/ops/stft.h"

namespace shapeline::internal {

// The Fourier transforms of kLanes real signals of any one size, side by side:
// value i of signal j is element i * kLanes + j. So every step is plain vector
// arithmetic, and no signal's result depends on its lane or its neighbours.
class RealFft {
 public:
  explicit RealFft(int64_t size);

  // Writes size / 2 + 1 bins, of two values each if complex. `signals` has room
  // for 2 * size values, and is overwritten.
  void Transform(float* signals, Spectrum spectrum, float* bins);

 private:
  // One step of a decimation in frequency (Gentleman and Sande, 1966): it cuts
  // each block of `radix * stride` points into `radix` transforms.
  struct Pass {
    int64_t radix;
    int64_t stride;
    std::vector<std::complex<float>> roots;     // Of unity, of order `radix`.
    std::vector<std::complex<float>> twiddles;  // [stride, radix - 1].
  };

  int64_t size_;
  // An even number of real values is transformed as half as many complex ones.
  int64_t points_;
  std::vector<Pass> passes_;
  std::vector<int64_t> places_;  // Where the passes leave each frequency.
  std::vector<std::complex<float>> unpacking_;
  std::vector<float> spare_;
};

}  // namespace shapeline::internal
