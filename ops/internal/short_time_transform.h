// What Stft and LogMel share.
#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <vector>

#include "shapeline/ops/stft.h"

namespace shapeline::internal {

// Fills in the sizes that are 0. All below takes options that have been so.
StftOptions WithDefaultSizes(StftOptions options, int rate);

// Checks the options and the field, and gives the axis of its frames.
absl::StatusOr<Axis> FrameAxis(const StftOptions& options,
                               const FieldSpec& audio);

// Counts what frames that are not centred leave out.
void CountUnframed(const StftOptions& options, CheckCall& call);

class ShortTimeTransform {
 public:
  explicit ShortTimeTransform(const StftOptions& options);
  ~ShortTimeTransform();

  // Writes one frame's options.spectrum.
  void Take(View<const float, kAny> audio, int64_t frame, float* out);

 private:
  struct Fft;

  void CutFrame(View<const float, kAny> audio, int64_t frame);

  StftOptions options_;
  std::vector<float> hann_;
  std::vector<float> frame_;
  std::vector<std::complex<float>> bins_;
  std::unique_ptr<Fft> fft_;
};

}  // namespace shapeline::internal
