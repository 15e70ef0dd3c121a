#include "shapeline/ops/log_mel.h"

#include <vector>

#include "shapeline/base/text.h"
#include "shapeline/ops/internal/audio/mel_filters.h"
#include "shapeline/ops/internal/audio/resampler.h"
#include "shapeline/ops/internal/audio/short_time_transform.h"
#include "shapeline/ops/internal/description.h"
#include "shapeline/ops/internal/identities.h"

namespace shapeline {
namespace internal {
namespace {

StftOptions TransformOf(const LogMelOptions& options, int rate) {
  return WithDefaultSizes(
      {.window = options.window,
       .hop = options.hop,
       .fft = options.fft,
       .center = options.center,
       .reflect = options.definition.reflect,
       .spectrum = options.magnitude ? Spectrum::kMagnitude : Spectrum::kPower},
      rate);
}

class LogMelKernel final : public Kernel {
 public:
  LogMelKernel(const LogMelOptions& options, const StftOptions& stft, int rate)
      : transform_(stft),
        bands_(MakeMelFilters(options, stft.fft, rate), options.offset) {}

  absl::Status Run(KernelCall& call) override {
    const auto audio = call.input(0).As<float, kAny>();
    const MutableTensorRef out = call.output(0);
    for (int64_t first = 0; first < out.shape[0]; first += kLanes) {
      StoreFrames(bands_.Of(transform_.Take(audio, first)), first, out);
    }
    return absl::OkStatus();
  }

 private:
  ShortTimeTransform transform_;
  LogMelBands bands_;
};

class LogMelOp final : public Op {
 public:
  explicit LogMelOp(const LogMelOptions& options) : options_(options) {}

  std::string Describe() const override {
    return Description("LogMel")
        .Add("bins", options_.bins)
        .Add("window", options_.window, 0)
        .Add("hop", options_.hop, 0)
        .Add("fft", options_.fft, 0)
        .Add("low", options_.low, 0)
        .Add("high", options_.high, 0)
        .Add("offset", options_.offset, LogMelOptions().offset)
        .Flag("center=false", !options_.center)
        .Flag("slaney", options_.definition.scale == MelScale::kSlaney)
        .Flag("unit_area", options_.definition.unit_area)
        .Flag("reflect", options_.definition.reflect)
        .Flag("magnitude", options_.magnitude)
        .Flag("allow_empty_filters", options_.allow_empty_filters)
        .str();
  }

  OpTraits traits() const override {
    return WithIdentity(IdentityOf(options_), {.version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    const FieldSpec& audio = inputs[0];
    const StftOptions stft = TransformOf(options_, audio.rate);
    SL_ASSIGN_OR_RETURN(const Axis frames, FrameAxis(stft, audio));
    SL_RETURN_IF_ERROR(RequireRate(audio));
    if (options_.bins < 1 || !(options_.offset > 0)) {
      return Invalid("`bins` and `offset` must be positive");
    }
    SL_RETURN_IF_ERROR(CheckMelRange(
        options_.low, HighestHertz(options_, audio.rate), audio.rate));
    if (!options_.allow_empty_filters) {
      SL_RETURN_IF_ERROR(RefuseEmptyFilters(
          MakeMelFilters(options_, stft.fft, audio.rate), stft.fft, "fft"));
    }
    return std::vector<FieldSpec>{{.axes = {frames, options_.bins}}};
  }

  absl::Status Check(CheckCall& call) const override {
    CountUnframed(TransformOf(options_, call.specs[0].rate), call);
    return absl::OkStatus();
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec> inputs) const override {
    const int rate = inputs[0].rate;
    return std::make_unique<LogMelKernel>(options_, TransformOf(options_, rate),
                                          rate);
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
