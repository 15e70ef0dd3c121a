#include "shapeline/ops/kaldi_fbank.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <vector>

#include "shapeline/base/errors.h"
#include "shapeline/ops/internal/audio/framing.h"
#include "shapeline/ops/internal/audio/mel_filters.h"
#include "shapeline/ops/internal/audio/resampler.h"
#include "shapeline/ops/internal/audio/short_time_transform.h"
#include "shapeline/ops/internal/description.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/ops/internal/mirror.h"
#include "shapeline/ops/internal/simd/normal_draws.h"

namespace shapeline {
namespace internal {
namespace {

// The options as they come out at one sample rate.
struct FbankSizes {
  FbankSizes(const KaldiFbankOptions& options, int sample_rate)
      : rate(sample_rate),
        framing{options.window != 0 ? options.window : rate / 40,
                options.hop != 0 ? options.hop : rate / 100},
        mel{.bins = options.bins,
            .low = options.low,
            .high = options.definition.high +
                    (options.definition.high > 0 ? 0 : rate / 2.0)} {}

  int64_t fft() const {
    return static_cast<int64_t>(std::bit_ceil<uint64_t>(framing.length));
  }
  std::vector<MelFilter> Filters() const {
    return MakeMelFilters(mel, fft(), rate, Slopes::kInMels);
  }

  int rate;
  Framing framing;
  LogMelOptions mel;
};

std::vector<float> FbankWeights(FbankWindow type, int64_t size) {
  std::vector<float> weights(size);
  for (int64_t i = 0; i < size; ++i) {
    const double wave = std::cos(2 * std::numbers::pi * static_cast<double>(i) /
                                 static_cast<double>(size - 1));
    weights[i] = static_cast<float>(
        type == FbankWindow::kHamming
            ? 0.54 - 0.46 * wave
            : std::pow(0.5 - 0.5 * wave,
                       type == FbankWindow::kPovey ? 0.85 : 1));
  }
  return weights;
}

class FbankKernel final : public Kernel {
 public:
  FbankKernel(const KaldiFbankOptions& options, const FbankSizes& sizes)
      : options_(options),
        framing_(sizes.framing),
        fft_size_(sizes.fft()),
        fft_(fft_size_),
        bands_(sizes.Filters(), /*offset=*/0,
               /*least=*/std::log(std::numeric_limits<float>::epsilon())),
        scales_(framing_.length, options.definition.sample_scale),
        weights_(FbankWeights(options.window_type, framing_.length)),
        ends_(framing_.length * kLanes),
        signals_({2 * fft_size_ * kLanes}),
        spectrum_({(fft_size_ + 2) * kLanes}) {}

  absl::Status Run(KernelCall& call) override {
    const auto audio = call.input(0).As<float, kAny>();
    const MutableTensorRef out = call.output(0);
    float* const signals = signals_.view().data();
    for (int64_t first = 0; first < out.shape[0]; first += kLanes) {
      const int64_t count = std::min(kLanes, out.shape[0] - first);
      std::array<const float*, kLanes> frames;
      for (int64_t lane = 0; lane < kLanes; ++lane) {
        frames[lane] = lane < count ? CutFrame(audio, first + lane,
                                               &ends_[lane * framing_.length])
                                    : frames[0];
      }
      InterleaveFrames(frames, scales_, signals);
      if (options_.definition.dither != 0)
        Dither(call.random(), count, signals);
      ConditionFrames(options_.preemphasis, weights_, signals);
      std::fill(signals + framing_.length * kLanes,
                signals + fft_size_ * kLanes, 0.0F);
      fft_.Transform(signals, Spectrum::kPower, spectrum_.view().data());
      StoreFrames(bands_.Of(spectrum_.view().data()), first, out);
    }
    return absl::OkStatus();
  }

 private:
  // At the ends of the audio a frame's samples are put into `spare`.
  const float* CutFrame(View<const float, kAny> audio, int64_t frame,
                        float* spare) const {
    int64_t first = frame * framing_.hop;
    if (!options_.definition.snip_edges) {
      first += framing_.hop / 2 - framing_.length / 2;
    }
    if (first >= 0 && first + framing_.length <= audio.size()) {
      return audio.data() + first;
    }
    for (int64_t i = 0; i < framing_.length; ++i) {
      spare[i] = audio(MirrorIndex(first + i, audio.size()));
    }
    return spare;
  }

  void Dither(Random& random, int64_t count, float* signals) {
    noise_.resize(framing_.length);
    for (int64_t lane = 0; lane < count; ++lane) {
      DrawNormals(random, noise_);
      for (int64_t i = 0; i < framing_.length; ++i) {
        signals[i * kLanes + lane] += options_.definition.dither * noise_[i];
      }
    }
  }

  KaldiFbankOptions options_;
  Framing framing_;
  int64_t fft_size_;
  RealFft fft_;
  LogMelBands bands_;
  std::vector<float> scales_;
  std::vector<float> weights_;
  std::vector<float> ends_;
  std::vector<float> noise_;
  Array<float, kAny> signals_;
  Array<float, kAny> spectrum_;
};

class FbankOp final : public Op {
 public:
  explicit FbankOp(const KaldiFbankOptions& options) : options_(options) {}

  std::string Describe() const override {
    const KaldiFbankOptions usual;
    const FbankDefinition& definition = options_.definition;
    return Description("KaldiFbank")
        .Add("bins", options_.bins)
        .Add("window", options_.window, 0)
        .Add("hop", options_.hop, 0)
        .Add("low", options_.low, usual.low)
        .Add("high", definition.high, 0)
        .Add("preemphasis", options_.preemphasis, usual.preemphasis)
        .Flag("hamming", options_.window_type == FbankWindow::kHamming)
        .Flag("hann", options_.window_type == FbankWindow::kHann)
        .Add("sample_scale", definition.sample_scale,
             usual.definition.sample_scale)
        .Add("dither", definition.dither, 0)
        .Flag("snip_edges=false", !definition.snip_edges)
        .Flag("allow_empty_filters", options_.allow_empty_filters)
        .str();
  }

  OpTraits traits() const override {
    return WithIdentity(
        IdentityOf(options_),
        {.random = options_.definition.dither != 0, .version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    const FieldSpec& audio = inputs[0];
    SL_RETURN_IF_ERROR(audio.Expect(DType::kF32, {kAny}));
    SL_RETURN_IF_ERROR(RequireRate(audio));
    const FbankSizes sizes(options_, audio.rate);
    SL_RETURN_IF_ERROR(CheckOptions(sizes));
    const int64_t hop = sizes.framing.hop;
    const Axis frames = audio.axes[0].Derive(
        "frames", options_.definition.snip_edges
                      ? sizes.framing.rule()
                      : AxisRule{.add = hop / 2, .divide = hop});
    return std::vector<FieldSpec>{{.axes = {frames, options_.bins}}};
  }

  absl::Status Check(CheckCall& call) const override {
    const Framing framing = FbankSizes(options_, call.specs[0].rate).framing;
    const int64_t samples = call.extents[0][0];
    if (options_.definition.snip_edges) {
      framing.CountLosses(samples, call.counts);
    } else if (samples + framing.hop / 2 < framing.hop) {
      call.counts.Add("records with no frame");
    }
    return absl::OkStatus();
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec> inputs) const override {
    return std::make_unique<FbankKernel>(options_,
                                         FbankSizes(options_, inputs[0].rate));
  }

 private:
  absl::Status CheckOptions(const FbankSizes& sizes) const {
    const FbankDefinition& definition = options_.definition;
    if (options_.bins < 1 || sizes.framing.hop < 1 ||
        sizes.framing.length < 2 ||
        std::max(options_.bins, sizes.framing.length) > 65536) {
      return Invalid(
          "`bins` must be from 1 to 65536, `window` from 2 to 65536, and `hop` "
          "positive");
    }
    SL_RETURN_IF_ERROR(CheckMelRange(options_.low, sizes.mel.high, sizes.rate));
    if (!(0 <= options_.preemphasis && options_.preemphasis <= 1)) {
      return Invalid("`preemphasis` must be from 0 to 1");
    }
    if (!(definition.sample_scale > 0 && definition.dither >= 0 &&
          std::isfinite(definition.sample_scale + definition.dither))) {
      return Invalid(
          "`sample_scale` must be positive, `dither` at least 0, and both "
          "finite");
    }
    if (options_.allow_empty_filters) return absl::OkStatus();
    return RefuseEmptyFilters(sizes.Filters(), sizes.fft(), "window");
  }

  KaldiFbankOptions options_;
};

}  // namespace
}  // namespace internal

OpPtr KaldiFbank(const KaldiFbankOptions& options) {
  return std::make_shared<internal::FbankOp>(options);
}

}  // namespace shapeline
