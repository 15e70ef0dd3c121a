#include "shapeline/ops/log_mel.h"

#include <numbers>
#include <vector>

#include "shapeline/base/text.h"
#include "shapeline/ops/internal/description.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/ops/internal/mel_filters.h"
#include "shapeline/ops/internal/resampler.h"
#include "shapeline/ops/internal/short_time_transform.h"
#include "shapeline/ops/internal/vectorized.h"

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

// The natural logarithm of positive numbers, to within a few units in the last
// place. Infinity and NaN stay. Masks come from shifts, since comparing vectors
// wider than the baseline's is slow in GCC.
SL_INLINE Lanes LogOfLanes(Lanes x) {
  using Bits = int32_t __attribute__((vector_size(sizeof(Lanes))));
  constexpr int32_t kOne = 0x3F800000;
  constexpr int32_t kRootOfHalf = 0x3F3504F3;
  const Bits bits = reinterpret_cast<Bits>(x) & 0x7FFFFFFF;
  const Bits special = (0x7F7FFFFF - bits) >> 31;
  const Bits lift = ((bits - 0x00800000) >> 31) & 24;  // Of a subnormal.
  const Lanes normal = reinterpret_cast<Lanes>(bits) *
                       reinterpret_cast<Lanes>(kOne + (lift << 23));
  // x = m * 2^e with m near 1, and log(m) = 2 * atanh((m - 1) / (m + 1)).
  const Bits shifted =
      (reinterpret_cast<Bits>(normal) & 0x7FFFFFFF) - kRootOfHalf;
  const Lanes e = __builtin_convertvector((shifted >> 23) - lift, Lanes);
  const auto m = reinterpret_cast<Lanes>((shifted & 0x007FFFFF) + kRootOfHalf);
  const Lanes s = (m - 1.0F) / (m + 1.0F);
  const Lanes z = s * s;
  const Lanes series =
      z * (2.0F / 3 + z * (2.0F / 5 + z * (2.0F / 7 + z * (2.0F / 9))));
  const Lanes log = e * std::numbers::ln2_v<float> + (s + s + s * series);
  return reinterpret_cast<Lanes>((reinterpret_cast<Bits>(log) & ~special) |
                                 (bits & special));
}

class LogMelKernel final : public Kernel {
 public:
  LogMelKernel(const LogMelOptions& options, const StftOptions& stft, int rate)
      : offset_(options.offset),
        filters_(MakeMelFilters(options, stft.fft, rate)),
        transform_(stft),
        bands_({options.bins * kLanes}) {}

  absl::Status Run(KernelCall& call) override {
    const auto audio = call.input(0).As<float, kAny>();
    const MutableTensorRef out = call.output(0);
    for (int64_t first = 0; first < out.shape[0]; first += kLanes) {
      StoreFrames(Bands(transform_.Take(audio, first)), first, out);
    }
    return absl::OkStatus();
  }

 private:
  const float* Bands(const float* spectrum) {
    float* const bands = bands_.view().data();
    Vectorized([spectrum, bands, offset = offset_,
                filters = absl::MakeConstSpan(filters_)] {
      const auto count = static_cast<int64_t>(filters.size());
      for (int64_t band = 0; band < count; ++band) {
        int64_t bin = filters[band].first;
        Lanes sum = Lanes{} + offset;
        for (const float weight : filters[band].weights) {
          sum += LoadLanes(spectrum, bin++) * weight;
        }
        StoreLanes(sum, bands, band);
      }
      for (int64_t band = 0; band < count; ++band) {
        StoreLanes(LogOfLanes(LoadLanes(bands, band)), bands, band);
      }
    });
    return bands;
  }

  float offset_;
  std::vector<MelFilter> filters_;
  ShortTimeTransform transform_;
  Array<float, kAny> bands_;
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
    const double high = HighestHertz(options_, audio.rate);
    if (!(0 <= options_.low && options_.low < high &&
          high <= audio.rate / 2.0)) {
      return Invalid("`low` and `high` must rise from 0 to at most ",
                     audio.rate / 2.0, " Hz, half the rate");
    }
    for (const MelFilter& filter :
         MakeMelFilters(options_, stft.fft, audio.rate)) {
      if (filter.weights.empty()) {
        return Invalid("an FFT of ", stft.fft, " is too coarse for ",
                       CountOf(options_.bins, "bin"),
                       "; lower `bins` or raise `fft`");
      }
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
