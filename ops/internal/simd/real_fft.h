#pragma once

#include <complex>
#include <cstdint>
#include <vector>

#include "shapeline/ops/stft.h"

namespace shapeline::internal {

// The Fourier transforms of kLanes real signals of any one size, which lie side
// by side as in frames.h.
class RealFft {
 public:
  // One step of a decimation in frequency (Gentleman and Sande, 1966): it cuts
  // each block of `radix * stride` points into `radix` transforms.
  struct Pass {
    int64_t radix;
    int64_t stride;
    std::vector<std::complex<float>> roots;     // Of unity, of order `radix`.
    std::vector<std::complex<float>> twiddles;  // [stride, radix - 1].
  };

  struct Plan {
    int64_t size = 0;
    // An even number of real values is transformed as half as many complex
    // ones.
    int64_t points = 0;
    std::vector<Pass> passes;
    std::vector<int64_t> places;  // Where the passes leave each frequency.
    std::vector<std::complex<float>> unpacking;
  };

  explicit RealFft(int64_t size);

  // Writes size / 2 + 1 bins, of two values each if complex. `signals` has room
  // for 2 * size values, and is overwritten.
  void Transform(float* signals, Spectrum spectrum, float* bins);

 private:
  Plan plan_;
  std::vector<float> spare_;
};

}  // namespace shapeline::internal
