#include "shapeline/ops/internal/short_time_transform.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <unsupported/Eigen/FFT>

#include "shapeline/ops/internal/framing.h"
#include "shapeline/ops/internal/resampler.h"
#include "shapeline/pipeline/internal/errors.h"

namespace shapeline::internal {
namespace {

// Without repeating the end samples, and back and forth if the audio is short.
int64_t ReflectIndex(int64_t index, int64_t samples) {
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

struct ShortTimeTransform::Fft : Eigen::FFT<float> {};

ShortTimeTransform::ShortTimeTransform(const StftOptions& options)
    : options_(options),
      hann_(options.window),
      frame_(options.fft),
      bins_(options.fft / 2 + 1),
      fft_(std::make_unique<Fft>()) {
  fft_->SetFlag(Fft::HalfSpectrum);
  for (int64_t i = 0; i < options.window; ++i) {
    hann_[i] = static_cast<float>(
        0.5 - 0.5 * std::cos(2 * std::numbers::pi * static_cast<double>(i) /
                             static_cast<double>(options.window)));
  }
}

ShortTimeTransform::~ShortTimeTransform() = default;

void ShortTimeTransform::Take(View<const float, kAny> audio, int64_t frame,
                              float* out) {
  CutFrame(audio, frame);
  fft_->fwd(bins_.data(), frame_.data(), options_.fft);
  for (const std::complex<float> bin : bins_) {
    if (options_.spectrum == Spectrum::kComplex) {
      *out++ = bin.real();
      *out++ = bin.imag();
      continue;
    }
    const float power = bin.real() * bin.real() + bin.imag() * bin.imag();
    *out++ = options_.spectrum == Spectrum::kPower ? power : std::sqrt(power);
  }
}

void ShortTimeTransform::CutFrame(View<const float, kAny> audio,
                                  int64_t frame) {
  const int64_t margin = (options_.fft - options_.window) / 2;
  const int64_t first =
      frame * options_.hop - (options_.center ? options_.fft / 2 - margin : 0);
  float* const window = &frame_[margin];
  if (first >= 0 && first + options_.window <= audio.size()) {
    std::transform(hann_.begin(), hann_.end(), audio.begin() + first, window,
                   std::multiplies());
    return;
  }
  for (int64_t i = 0; i < options_.window; ++i) {
    const int64_t at =
        options_.reflect ? ReflectIndex(first + i, audio.size()) : first + i;
    window[i] = at >= 0 && at < audio.size() ? hann_[i] * audio(at) : 0;
  }
}

}  // namespace shapeline::internal
