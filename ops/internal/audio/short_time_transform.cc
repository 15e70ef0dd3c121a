#include "shapeline/ops/internal/audio/short_time_transform.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "shapeline/base/errors.h"
#include "shapeline/ops/internal/audio/framing.h"
#include "shapeline/ops/internal/audio/resampler.h"
#include "shapeline/ops/internal/simd/shuffle.h"

namespace shapeline::internal {
namespace {

// Without repeating the end samples, and back and forth if the audio is short.
int64_t ReflectIndex(int64_t index, int64_t samples) {
  if (index >= 0 && index < samples) return index;
  if (samples == 1) return 0;
  const int64_t period = 2 * (samples - 1);
  const int64_t phase = std::abs(index) % period;
  return phase < samples ? phase : period - phase;
}

}  // namespace

StftOptions WithDefaultSizes(StftOptions options, int rate) {
  if (options.window == 0) options.window = (rate + 20) / 40;
  if (options.hop == 0) options.hop = (rate + 50) / 100;
  if (options.fft == 0 && options.window > 0) {
    options.fft = static_cast<int64_t>(
        std::bit_ceil(static_cast<uint64_t>(options.window)));
  }
  return options;
}

absl::StatusOr<Axis> FrameAxis(const StftOptions& options,
                               const FieldSpec& audio) {
  SL_RETURN_IF_ERROR(audio.Expect(DType::kF32, {kAny}));
  if (options.window == 0 || options.hop == 0) {
    SL_RETURN_IF_ERROR(RequireRate(audio));
  }
  if (options.window < 2 || options.hop < 1 || options.fft < options.window) {
    return Invalid(
        "`window` and `hop` must be positive, and `fft` at least the window "
        "of ",
        options.window);
  }
  return audio.axes[0].Derive(
      "frames", options.center ? AxisRule{.add = options.hop - options.fft % 2,
                                          .divide = options.hop}
                               : Framing{options.window, options.hop}.rule());
}

void CountUnframed(const StftOptions& options, CheckCall& call) {
  if (options.center) return;
  Framing{options.window, options.hop}.CountLosses(call.extents[0][0],
                                                   call.counts);
}

ShortTimeTransform::ShortTimeTransform(const StftOptions& options)
    : options_(options),
      margin_((options.fft - options.window) / 2),
      fft_(options.fft),
      hann_(options.window),
      ends_(options.window * kLanes),
      signals_({2 * options.fft * kLanes}),
      bins_({(options.fft + 2) * kLanes}) {
  for (int64_t i = 0; i < options.window; ++i) {
    hann_[i] = static_cast<float>(
        0.5 - 0.5 * std::cos(2 * std::numbers::pi * static_cast<double>(i) /
                             static_cast<double>(options.window)));
  }
}

const float* ShortTimeTransform::Take(View<const float, kAny> audio,
                                      int64_t first) {
  const int64_t size = options_.window;
  std::array<const float*, kLanes> frames;
  for (int64_t lane = 0; lane < kLanes; ++lane) {
    frames[lane] = CutFrame(audio, first + lane, &ends_[lane * size]);
  }
  float* const signals = signals_.view().data();
  float* const window = signals + margin_ * kLanes;
  std::fill(signals, window, 0.0F);
  std::fill(window + size * kLanes, signals + options_.fft * kLanes, 0.0F);
  InterleaveFrames(frames, hann_, window);
  fft_.Transform(signals, options_.spectrum, bins_.view().data());
  return bins_.view().data();
}

const float* ShortTimeTransform::CutFrame(View<const float, kAny> audio,
                                          int64_t frame, float* spare) const {
  const int64_t first =
      frame * options_.hop - (options_.center ? options_.fft / 2 - margin_ : 0);
  if (first >= 0 && first + options_.window <= audio.size()) {
    return audio.data() + first;
  }
  for (int64_t i = 0; i < options_.window; ++i) {
    const int64_t at =
        options_.reflect ? ReflectIndex(first + i, audio.size()) : first + i;
    spare[i] = at >= 0 && at < audio.size() ? audio(at) : 0;
  }
  return spare;
}

void StoreFrames(const float* frames, int64_t first,
                 const MutableTensorRef& out) {
  const int64_t rows = std::min(kLanes, out.shape[0] - first);
  const int64_t width = out.shape.WithoutFirst().elements();
  float* const to = reinterpret_cast<float*>(out.data) + first * width;
  TransposeMatrix({frames, kLanes * kFloatBytes, to, width * kFloatBytes, width,
                   rows, kFloatBytes});
}

}  // namespace shapeline::internal
