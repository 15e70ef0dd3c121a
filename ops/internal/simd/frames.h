// The steps of spectral features. They work on kLanes frames at a time, which
// lie side by side: value i of frame j is element i * kLanes + j. So every step
// is plain vector arithmetic, and no frame's result depends on its neighbours.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace shapeline::internal {

inline constexpr int64_t kLanes = 8;

// Lays frames side by side, with sample i of each multiplied by weights[i].
void InterleaveFrames(const std::array<const float*, kLanes>& frames,
                      std::span<const float> weights, float* out);

// Removes each frame's mean, pre-emphasises it and windows it, as Kaldi does.
void ConditionFrames(float preemphasis, std::span<const float> window,
                     float* frames);

// The weights that one band gives to a run of an FFT's frequencies.
struct MelFilter {
  int64_t first = 0;
  std::vector<float> weights;
};

// The natural logarithm of each filter's sum plus `offset`, or `least` if that
// is more. The logarithm of 0 is finite, and below that of any other f32.
void SumLogBands(std::span<const MelFilter> filters, float offset, float least,
                 const float* spectrum, float* bands);

// Writes the first `count` frames as columns of a matrix whose rows are `pitch`
// apart. Returns their largest value, or `peak` if that is more.
float StoreColumns(const float* frames, int64_t values, int64_t count,
                   float peak, float* out, int64_t pitch);

// One step of a partitioned convolution. Its lanes hold consecutive partitions
// of a filter, and consecutive blocks of a signal, as complex spectra of
// `block` + 1 bins. For each block of `now` it sums each partition times the
// block that many earlier, and writes that as a Hartley spectrum: the real part
// less the imaginary one.
void MultiplySpectra(const float* filter, const float* before, const float* now,
                     int64_t block, float* out);

}  // namespace shapeline::internal
