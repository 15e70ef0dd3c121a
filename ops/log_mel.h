#pragma once

#include <cstdint>

#include "shapeline/pipeline/op.h"

namespace shapeline {

enum class MelScale : uint8_t {
  kHtk,     // Proportional to log(1 + hertz / 700).
  kSlaney,  // Linear up to 1 kHz, and logarithmic above.
};

// The choices in which libraries' mel spectrograms differ.
struct MelDefinition {
  MelScale scale = MelScale::kHtk;
  // Give each triangle an area of 1, as norm="slaney" does, not a height of 1.
  bool unit_area = false;
  // As in StftOptions.
  bool reflect = false;
};

// The defaults of librosa.feature.melspectrogram, from version 0.10.
inline constexpr MelDefinition kLibrosaMel = {.scale = MelScale::kSlaney,
                                              .unit_area = true};
// The defaults of torchaudio.transforms.MelSpectrogram.
inline constexpr MelDefinition kTorchaudioMel = {.reflect = true};

struct LogMelOptions {
  int64_t bins = 80;
  // These three and `center` are as in StftOptions.
  int64_t window = 0;
  int64_t hop = 0;
  int64_t fft = 0;
  // In hertz; a `high` of 0 is half the rate.
  double low = 0;
  double high = 0;
  // Added to each band before the logarithm.
  float offset = 1e-6F;
  bool center = true;
  MelDefinition definition = {};
  // Sum magnitudes, as power=1 does, and not their squares.
  bool magnitude = false;
  // Accept filters so narrow that they hold no frequency of the FFT, as other
  // libraries do with a warning. Their bins are log(offset).
  bool allow_empty_filters = false;
};

// f32[samples] with a rate -> f32[frames, bins]: the natural logarithm of
// Stft's power spectrum, summed by triangular filters that are evenly spaced on
// a mel scale.
OpPtr LogMel(const LogMelOptions& options = {});

}  // namespace shapeline
