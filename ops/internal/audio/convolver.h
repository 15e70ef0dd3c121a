#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "absl/types/span.h"
#include "shapeline/ops/internal/simd/real_fft.h"
#include "shapeline/pipeline/tensor.h"

namespace shapeline::internal {

// Convolves by uniformly partitioned overlap-save (Stockham, 1966), with the
// filter in kLanes partitions so that it fills one RealFft.
class Convolver {
 public:
  // Requires at least one tap.
  void SetFilter(absl::Span<const float> taps);

  // Writes the values of the full convolution from `first` on.
  void Run(absl::Span<const float> signal, int64_t first,
           absl::Span<float> out);

 private:
  // Puts a run of `values` from `first` on into each lane, a block apart.
  // Values outside them, and after `count` of each run, are zeros.
  void Gather(absl::Span<const float> values, int64_t first, int64_t count);

  int64_t block_ = 1;                // Half the FFT's size.
  std::map<int64_t, RealFft> ffts_;  // By block, since planning is slow.
  RealFft* fft_ = nullptr;
  // Holds the next four. It is aligned, so no vector spans two cache lines.
  Tensor memory_;
  float* signals_ = nullptr;
  float* filter_ = nullptr;    // The partitions' spectra.
  float* spectra_ = nullptr;   // Of kLanes blocks of the signal.
  float* previous_ = nullptr;  // Of the kLanes blocks before those.
  std::vector<float> blocks_;  // One after another, not side by side.
};

}  // namespace shapeline::internal
