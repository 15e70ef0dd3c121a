#pragma once

#include <cstdint>

#include "shapeline/pipeline/op.h"

namespace shapeline {

struct WhisperLogMelOptions {
  // 128 for large-v3 and turbo.
  int64_t bins = 80;
  // Transformers' chunk_length. Whisper's own encoders take only 30.
  int64_t seconds = 30;
};

// f32[samples] at 16 kHz -> f32[bins, 100 * seconds]: the input_features of
// Transformers' WhisperFeatureExtractor. Shorter audio is padded with silence.
// Longer audio is cut, and counted; Filter it out if it has a transcript.
OpPtr WhisperLogMel(const WhisperLogMelOptions& options = {});

}  // namespace shapeline
