#pragma once

#include <cstdint>

#include "shapeline/pipeline/op.h"

namespace shapeline {

enum class Spectrum : uint8_t {
  kMagnitude,  // f32[frames, fft / 2 + 1]
  kPower,      // The same, squared.
  kComplex,    // f32[frames, fft / 2 + 1, 2]: real and imaginary parts.
};

struct StftOptions {
  // In samples; 0 for 25 ms and 10 ms at the input's rate.
  int64_t window = 0;
  int64_t hop = 0;
  // 0 for the least power of two that holds the window, which lies in its
  // middle.
  int64_t fft = 0;
  // Centre frame i on sample i * hop, which gives 1 + samples / hop frames.
  // Otherwise windows are cut as by Frame, and the samples left over are
  // counted.
  bool center = true;
  // Beyond its ends a centred frame sees the audio reflected, as in torch.stft,
  // and not zeros, as in librosa.stft.
  bool reflect = false;
  Spectrum spectrum = Spectrum::kMagnitude;
};

// The short-time Fourier transform of f32[samples] under a periodic Hann
// window, not normalised.
OpPtr Stft(const StftOptions& options = {});

}  // namespace shapeline
