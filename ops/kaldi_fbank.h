#pragma once

#include <cstdint>

#include "shapeline/pipeline/op.h"

namespace shapeline {

// The choices in which toolkits' uses of Kaldi's filter bank differ.
struct FbankDefinition {
  // What samples in [-1, 1] are multiplied by first.
  float sample_scale = 32768;
  // The standard deviation of the noise added to each frame, after scaling.
  // Any but 0 makes the op random.
  float dither = 0;
  // Give only the frames that fit, and count the samples left over. Otherwise
  // there are samples / hop, rounded, and the audio is mirrored at its ends.
  bool snip_edges = true;
  // In hertz. If it is not positive, it is added to half the rate.
  double high = 0;
};

// The defaults of Kaldi's compute-fbank-feats, but for the number of bins.
inline constexpr FbankDefinition kKaldiFbank = {.dither = 1};
// WeNet's call of torchaudio.compliance.kaldi.fbank, and our default.
inline constexpr FbankDefinition kWenetFbank = {};
// The defaults of Lhotse's Fbank, which icefall uses.
inline constexpr FbankDefinition kLhotseFbank = {
    .sample_scale = 1, .snip_edges = false, .high = -400};

enum class FbankWindow : uint8_t { kPovey, kHamming, kHann };

struct KaldiFbankOptions {
  int64_t bins = 80;
  // In samples; 0 for 25 ms and 10 ms at the input's rate, rounded down.
  int64_t window = 0;
  int64_t hop = 0;
  // In hertz.
  double low = 20;
  float preemphasis = 0.97F;
  FbankWindow window_type = FbankWindow::kPovey;
  FbankDefinition definition = kWenetFbank;
  // As in LogMelOptions. Their bins are log(FLT_EPSILON).
  bool allow_empty_filters = false;
};

// f32[samples] with a rate -> f32[frames, bins]: Kaldi's log mel filter bank.
OpPtr KaldiFbank(const KaldiFbankOptions& options = {});

}  // namespace shapeline
