// What the ops that take spectra share.
#pragma once

#include <cstdint>
#include <vector>

#include "shapeline/ops/internal/simd/frames.h"
#include "shapeline/ops/internal/simd/real_fft.h"
#include "shapeline/ops/stft.h"

namespace shapeline::internal {

// Fills in the sizes that are 0. All below takes options that have been so.
StftOptions WithDefaultSizes(StftOptions options, int rate);

// Checks the options and the field, and gives the axis of its frames.
absl::StatusOr<Axis> FrameAxis(const StftOptions& options,
                               const FieldSpec& audio);

// Counts what frames that are not centred leave out.
void CountUnframed(const StftOptions& options, CheckCall& call);

// Works on kLanes frames at a time, which lie side by side as in frames.h.
class ShortTimeTransform {
 public:
  explicit ShortTimeTransform(const StftOptions& options);

  // The options.spectrum of the frames from `first` on, until the next call.
  const float* Take(View<const float, kAny> audio, int64_t first);

 private:
  // A frame's samples. At the ends of the audio they are put into `spare`.
  const float* CutFrame(View<const float, kAny> audio, int64_t frame,
                        float* spare) const;

  StftOptions options_;
  int64_t margin_;  // The zeros before the window.
  RealFft fft_;
  std::vector<float> hann_;
  std::vector<float> ends_;
  Array<float, kAny> signals_;
  Array<float, kAny> bins_;
};

// Writes frames that lie side by side to the rows of `out` from `first` on, as
// far as it has them.
void StoreFrames(const float* frames, int64_t first,
                 const MutableTensorRef& out);

}  // namespace shapeline::internal
