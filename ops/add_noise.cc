#include "shapeline/ops/add_noise.h"

#include <algorithm>
#include <cmath>

#include "shapeline/base/text.h"
#include "shapeline/ops/internal/description.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/ops/internal/simd/elementwise.h"
#include "shapeline/ops/internal/simd/normal_draws.h"
#include "shapeline/ops/internal/spec_rules.h"
#include "shapeline/pipeline/internal/interface/ops.h"

namespace shapeline {
namespace internal {
namespace {

absl::Status CheckNoiseChannels(const Shape& audio, const Shape& noise) {
  if (audio.WithoutFirst() == noise.WithoutFirst()) return absl::OkStatus();
  return BadData("the audio has ", CountOf(audio[1], "channel"),
                 ", but the noise ", noise[1]);
}

class AddNoiseKernel final : public WindowKernel {
 public:
  AddNoiseKernel(const AddNoiseOptions& options, bool white)
      : options_(options), white_(white) {}

  absl::Status Run(KernelCall& call) override {
    const MutableTensorRef out = call.output(0);
    Random& random = call.random();
    const double snr = random.Uniform(options_.min_snr, options_.max_snr);
    if (white_) {
      const auto draw = options_.fast_generator ? DrawNormalsFast : DrawNormals;
      draw(random, SamplesOf(out));
    } else {
      const TensorRef noise = call.input(1);
      SL_RETURN_IF_ERROR(CheckNoiseChannels(out.shape, noise.shape));
      Loop(noise, DrawStart(noise.shape[0], out.shape[0], random), out);
    }
    Mix(call.input(0), snr, out);
    return absl::OkStatus();
  }

  // Loads no more of a long noise than is added.
  absl::StatusOr<bool> FillWindow(const WindowCall& call, const Window& window,
                                  const MutableTensorRef& out) override {
    if (white_ || window.extents != call.extents || call.extents[0] == 0 ||
        !IsDenseCorner(call.extents, out.shape)) {
      return false;
    }
    const WindowInput noise = call.inputs(1);
    SL_ASSIGN_OR_RETURN(const Shape extents, noise.Extents());
    const int64_t samples = call.extents[0];
    if (extents[0] <= samples) return false;
    SL_RETURN_IF_ERROR(CheckNoiseChannels(call.extents, extents));
    Random random = call.draws;
    const double snr = random.Uniform(options_.min_snr, options_.max_snr);
    Window used = window;
    used.origin[0] = DrawStart(extents[0], samples, random);
    const MutableTensorRef mix = Rows(out, 0, samples);
    SL_RETURN_IF_ERROR(noise.Fill(used, mix));
    SL_ASSIGN_OR_RETURN(const TensorRef audio, call.input.Get());
    Mix(audio, snr, mix);
    return true;
  }

  bool Narrows() const override { return !white_; }

 private:
  static std::span<float> SamplesOf(const MutableTensorRef& tensor) {
    return {reinterpret_cast<float*>(tensor.data),
            static_cast<size_t>(tensor.shape.elements())};
  }

  // Noise that is long enough needs no seam.
  static int64_t DrawStart(int64_t have, int64_t want, Random& random) {
    return random.Below(have >= want ? have - want + 1 : have);
  }

  // Fills `out` with `noise`, from its sample `first` on.
  static void Loop(const TensorRef& noise, int64_t first,
                   const MutableTensorRef& out) {
    for (int64_t done = 0; done < out.shape[0]; first = 0) {
      const int64_t count =
          std::min(noise.shape[0] - first, out.shape[0] - done);
      Copy(Rows(noise, first, first + count), Rows(out, done, done + count));
      done += count;
    }
  }

  // Scales the noise in `out`, and adds the audio.
  static void Mix(const TensorRef& in, double snr,
                  const MutableTensorRef& out) {
    const std::span<float> mix = SamplesOf(out);
    const std::span audio(reinterpret_cast<const float*>(in.data), mix.size());
    const double noise = EnergyOf(mix);
    const double gain =
        noise > 0 ? std::sqrt(EnergyOf(audio) / noise) * std::pow(10, -snr / 20)
                  : 0;
    AddToScaled(audio.data(), gain, mix);
  }

  AddNoiseOptions options_;
  bool white_;
};

class AddNoiseOp final : public Op {
 public:
  explicit AddNoiseOp(const AddNoiseOptions& options) : options_(options) {}

  std::string Describe() const override {
    return Cat("AddNoise(", options_.min_snr, " to ", options_.max_snr, " dB",
               options_.fast_generator ? ", fast_generator)" : ")");
  }

  OpTraits traits() const override {
    return WithIdentity(IdentityOf(options_),
                        {.inputs = kAny, .random = true, .version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    const double span = options_.max_snr - options_.min_snr;
    if (!std::isfinite(span) || span < 0) {
      return Invalid("`min_snr` must be finite, and at most `max_snr`");
    }
    if (inputs.size() > 2) {
      return Invalid("it reads the audio and at most one field of noise");
    }
    for (const FieldSpec& input : inputs) {
      SL_RETURN_IF_ERROR(RequireAudio(input));
    }
    const FieldSpec& audio = inputs.front();
    const FieldSpec& noise = inputs.back();
    if (audio.rate != noise.rate || audio.rank() != noise.rank()) {
      return Invalid(audio, " and ", noise,
                     " differ in rate or channels; decode both alike");
    }
    return std::vector{audio};
  }

  absl::Status Check(CheckCall& call) const override {
    if (call.extents.size() == 1) return absl::OkStatus();
    const Shape& noise = call.extents[1];
    if (noise[0] == 0) {
      return BadData("its noise can be empty; Filter such clips out");
    }
    return CheckNoiseChannels(call.extents[0], noise);
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec> inputs) const override {
    return std::make_unique<AddNoiseKernel>(options_, inputs.size() == 1);
  }

 private:
  AddNoiseOptions options_;
};

}  // namespace
}  // namespace internal

OpPtr AddNoise(const AddNoiseOptions& options) {
  return std::make_shared<internal::AddNoiseOp>(options);
}

}  // namespace shapeline
