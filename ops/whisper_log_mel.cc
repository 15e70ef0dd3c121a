#include "shapeline/ops/whisper_log_mel.h"

#include <algorithm>
#include <limits>
#include <numbers>
#include <vector>

#include "shapeline/base/errors.h"
#include "shapeline/ops/internal/audio/mel_filters.h"
#include "shapeline/ops/internal/audio/resampler.h"
#include "shapeline/ops/internal/audio/short_time_transform.h"
#include "shapeline/ops/internal/description.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/ops/internal/simd/elementwise.h"

namespace shapeline {
namespace internal {
namespace {

constexpr int kWhisperRate = 16000;
constexpr StftOptions kWhisperStft = {.window = 400,
                                      .hop = 160,
                                      .fft = 400,
                                      .reflect = true,
                                      .spectrum = Spectrum::kPower};

class WhisperKernel final : public Kernel {
 public:
  explicit WhisperKernel(int64_t bins)
      : transform_(kWhisperStft),
        bands_(MakeMelFilters({.bins = bins, .definition = kLibrosaMel},
                              kWhisperStft.fft, kWhisperRate),
               /*offset=*/0) {}

  absl::Status Run(KernelCall& call) override {
    const auto audio = call.input(0).As<float, kAny>();
    const Shape shape = call.output(0).shape;
    auto* const out = reinterpret_cast<float*>(call.output(0).data);
    const int64_t bins = shape[0];
    const int64_t frames = shape[1];

    // Later frames see only silence, so they are not transformed.
    const int64_t samples =
        std::min(audio.size() + kWhisperStft.window, frames * kWhisperStft.hop);
    const int64_t heard = samples / kWhisperStft.hop;
    padded_.assign(audio.data(),
                   audio.data() + std::min(audio.size(), samples));
    padded_.resize(samples);
    float peak = std::numeric_limits<float>::lowest();
    for (int64_t first = 0; first < heard; first += kLanes) {
      peak = StoreColumns(
          bands_.Of(transform_.Take({padded_.data(), {samples}}, first)), bins,
          std::min(kLanes, heard - first), peak, out + first, frames);
    }

    // In log10: at least 1e-10, and within 8 of the peak.
    const float least =
        std::max(peak * std::numbers::log10e_v<float> - 8, -10.0F);
    for (float* row = out; row < out + bins * frames; row += frames) {
      CompressLogs(least, std::span(row, heard));
      std::fill(row + heard, row + frames, (least + 4) / 4);
    }
    return absl::OkStatus();
  }

 private:
  ShortTimeTransform transform_;
  LogMelBands bands_;
  std::vector<float> padded_;
};

class WhisperOp final : public Op {
 public:
  explicit WhisperOp(const WhisperLogMelOptions& options) : options_(options) {}

  std::string Describe() const override {
    return Description("WhisperLogMel")
        .Add("bins", options_.bins)
        .Add("seconds", options_.seconds, 30)
        .str();
  }

  OpTraits traits() const override {
    return WithIdentity(IdentityOf(options_), {.version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    const FieldSpec& audio = inputs[0];
    SL_RETURN_IF_ERROR(audio.Expect(DType::kF32, {kAny}));
    SL_RETURN_IF_ERROR(RequireRate(audio));
    if (audio.rate != kWhisperRate) {
      return Invalid("Whisper takes audio at 16000 Hz, but found ", audio,
                     "; Resample it, or decode it at that rate");
    }
    if (options_.bins < 1 || options_.bins > 128 || options_.seconds < 1 ||
        options_.seconds > 3600) {
      return Invalid(
          "`bins` must be from 1 to 128, and `seconds` from 1 to 3600");
    }
    return std::vector<FieldSpec>{
        {.axes = {options_.bins,
                  options_.seconds * kWhisperRate / kWhisperStft.hop}}};
  }

  absl::Status Check(CheckCall& call) const override {
    if (call.extents[0][0] > options_.seconds * kWhisperRate) {
      call.counts.Add(Cat("clips cut to ", options_.seconds, " s"));
    }
    return absl::OkStatus();
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec>) const override {
    return std::make_unique<WhisperKernel>(options_.bins);
  }

 private:
  WhisperLogMelOptions options_;
};

}  // namespace
}  // namespace internal

OpPtr WhisperLogMel(const WhisperLogMelOptions& options) {
  return std::make_shared<internal::WhisperOp>(options);
}

}  // namespace shapeline
