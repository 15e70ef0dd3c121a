#include "shapeline/ops/log_mel.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <unsupported/Eigen/FFT>

#include "shapeline/ops/internal/framing.h"
#include "shapeline/ops/internal/mel_filters.h"
#include "shapeline/ops/internal/resampler.h"
#include "shapeline/pipeline/internal/errors.h"

namespace shapeline {
namespace internal {
namespace {

LogMelOptions WithDefaults(LogMelOptions options, int rate) {
  if (options.window == 0) options.window = (rate + 20) / 40;
  if (options.hop == 0) options.hop = (rate + 50) / 100;
  if (options.fft == 0 && options.window > 0) {
    options.fft = static_cast<int64_t>(
        std::bit_ceil(static_cast<uint64_t>(options.window)));
  }
  if (options.high == 0) options.high = rate / 2.0;
  return options;
}

class LogMelKernel final : public Kernel {
 public:
  LogMelKernel(const LogMelOptions& options, int rate)
      : options_(options),
        filters_(MakeMelFilters(options, rate)),
        hann_(options.window),
        frame_(options.fft),
        spectrum_(options.fft / 2 + 1),
        power_(spectrum_.size()) {
    fft_.SetFlag(Eigen::FFT<float>::HalfSpectrum);
    for (int64_t i = 0; i < options.window; ++i) {
      hann_[i] = static_cast<float>(
          0.5 - 0.5 * std::cos(2 * std::numbers::pi * static_cast<double>(i) /
                               static_cast<double>(options.window)));
    }
  }

  absl::Status Run(KernelCall& call) override {
    const auto audio = call.input(0).As<float, kAny>();
    const auto mel = call.output(0).As<float, kAny, kAny>();
    const int64_t before = options_.center ? (options_.window + 1) / 2 : 0;
    for (int64_t frame = 0; frame < mel.extent(0); ++frame) {
      TakePower(audio, frame * options_.hop - before);
      for (int64_t band = 0; band < mel.extent(1); ++band) {
        const MelFilter& filter = filters_[band];
        mel(frame, band) = std::log(
            std::inner_product(filter.weights.begin(), filter.weights.end(),
                               power_.begin() + filter.first, options_.offset));
      }
    }
    return absl::OkStatus();
  }

 private:
  // Of the window at `first`, which may reach beyond either end.
  void TakePower(View<const float, kAny> audio, int64_t first) {
    std::ranges::fill(frame_, 0.0F);
    const int64_t end = std::min(options_.window, audio.size() - first);
    for (int64_t i = std::max<int64_t>(-first, 0); i < end; ++i) {
      frame_[i] = audio(first + i) * hann_[i];
    }
    fft_.fwd(spectrum_.data(), frame_.data(), options_.fft);
    std::ranges::transform(spectrum_, power_.begin(),
                           [](std::complex<float> z) {
                             return z.real() * z.real() + z.imag() * z.imag();
                           });
  }

  LogMelOptions options_;
  std::vector<MelFilter> filters_;
  std::vector<float> hann_;
  std::vector<float> frame_;
  std::vector<std::complex<float>> spectrum_;
  std::vector<float> power_;
  Eigen::FFT<float> fft_;
};

class LogMelOp final : public Op {
 public:
  explicit LogMelOp(const LogMelOptions& options) : options_(options) {}

  std::string Describe() const override {
    std::string text = Cat("LogMel(bins=", options_.bins);
    const auto add = [&](const char* name, auto value, auto standard) {
      if (value != standard) text += Cat(", ", name, '=', value);
    };
    add("window", options_.window, 0);
    add("hop", options_.hop, 0);
    add("fft", options_.fft, 0);
    add("low", options_.low, 0);
    add("high", options_.high, 0);
    add("offset", options_.offset, LogMelOptions().offset);
    add("center", options_.center, true);
    return text + ')';
  }

  OpTraits traits() const override { return {.version = "1"}; }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    const FieldSpec& audio = inputs[0];
    SL_RETURN_IF_ERROR(audio.Expect(DType::kF32, {kAny}));
    SL_RETURN_IF_ERROR(RequireRate(audio));
    const LogMelOptions options = WithDefaults(options_, audio.rate);
    if (options.bins < 1 || options.window < 2 || options.hop < 1 ||
        options.fft < options.window || !(options.offset > 0)) {
      return Invalid(
          "`bins`, `window`, `hop` and `offset` must be positive, "
          "and `fft` at least the window of ",
          options.window);
    }
    if (!(0 <= options.low && options.low < options.high &&
          options.high <= audio.rate / 2.0)) {
      return Invalid("`low` and `high` must rise from 0 to at most ",
                     audio.rate / 2.0, " Hz, half the rate");
    }
    for (const MelFilter& filter : MakeMelFilters(options, audio.rate)) {
      if (filter.weights.empty()) {
        return Invalid("an FFT of ", options.fft, " is too coarse for ",
                       options.bins, " bins; lower `bins` or raise `fft`");
      }
    }
    const AxisRule frames =
        options.center ? AxisRule{.add = options.hop, .divide = options.hop}
                       : Framing{options.window, options.hop}.rule();
    return std::vector<FieldSpec>{
        {.axes = {audio.axes[0].Derive("frames", frames), options.bins}}};
  }

  absl::Status Check(CheckCall& call) const override {
    if (!options_.center) {
      const LogMelOptions options = WithDefaults(options_, call.specs[0].rate);
      Framing{options.window, options.hop}.CountLosses(call.extents[0][0],
                                                       call.counts);
    }
    return absl::OkStatus();
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec> inputs) const override {
    return std::make_unique<LogMelKernel>(
        WithDefaults(options_, inputs[0].rate), inputs[0].rate);
  }

 private:
  LogMelOptions options_;
};

}  // namespace
}  // namespace internal

OpPtr LogMel(const LogMelOptions& options) {
  return std::make_shared<internal::LogMelOp>(options);
}

}  // namespace shapeline
