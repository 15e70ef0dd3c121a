#pragma once

#include <cstdint>

#include "shapeline/pipeline/op.h"

namespace shapeline {

struct LogMelOptions {
  int64_t bins = 80;
  // In samples; 0 for 25 ms and 10 ms at the input's rate.
  int64_t window = 0;
  int64_t hop = 0;
  // 0 for the least power of two that holds the window.
  int64_t fft = 0;
  // In hertz; a `high` of 0 is half the rate.
  double low = 0;
  double high = 0;
  // Added to each band's energy before the logarithm.
  float offset = 1e-6F;
  // Centre frame i on sample i * hop, with zeros beyond both ends, which gives
  // 1 + samples / hop frames. Otherwise frames are cut as by Frame, and the
  // samples left over are counted.
  bool center = true;
};

// f32[samples] with a rate -> f32[frames, bins]: the natural logarithm of the
// power spectrum under a periodic Hann window, summed by triangular filters of
// height 1 that are evenly spaced on the HTK mel scale. Options that leave a
// filter without a frequency are refused.
OpPtr LogMel(const LogMelOptions& options = {});

}  // namespace shapeline
