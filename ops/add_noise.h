#pragma once

#include "shapeline/pipeline/op.h"

namespace shapeline {

// The signal-to-noise ratio is uniform between these, in decibels.
struct AddNoiseOptions {
  double min_snr = 5;
  double max_snr = 20;
  // Draw white noise with a generator that is several times faster. The noise
  // has the same distribution, but other samples.
  bool fast_generator = false;
};

// Adds noise to f32[samples] or f32[samples, channels], at a ratio of powers
// that holds exactly over the record. With one field the noise is white. With
// two it is the second, from a random sample on and looped if it is short:
//
//   speech.Draw(noises).Map({"audio", "noise"}, AddNoise(), {.into = "noisy"});
//
// Silence stays silent, and silent noise adds nothing.
OpPtr AddNoise(const AddNoiseOptions& options = {});

}  // namespace shapeline
