#include "shapeline/ops/add_noise.h"

#include <algorithm>
#include <cmath>

#include "shapeline/base/text.h"
#include "shapeline/ops/internal/audio/energy.h"
#include "shapeline/ops/internal/description.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/ops/internal/spec_rules.h"
#include "shapeline/pipeline/internal/interface/ops.h"

namespace shapeline {
namespace internal {
namespace {

// Fills `out` with `noise`, from a random sample on.
void LoopNoise(const TensorRef& noise, Random& random,
               const MutableTensorRef& out) {
  const int64_t have = noise.shape[0];
  const int64_t want = out.shape[0];
  // Noise that is long enough needs no seam.
  int64_t first = random.Below(have >= want ? have - want + 1 : have);
  for (int64_t done = 0; done < want; first = 0) {
    const int64_t count = std::min(have - first, want - done);
    Copy(Rows(noise, first, first + count), Rows(out, done, done + count));
    done += count;
  }
}

class AddNoiseOp final : public Op {
 public:
  explicit AddNoiseOp(const AddNoiseOptions& options) : options_(options) {}

  std::string Describe() const override {
    return Cat("AddNoise(", options_.min_snr, " to ", options_.max_snr, " dB)");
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
    return CheckChannels(call.extents[0], noise);
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec> inputs) const override {
    return Kernel::From([this, white = inputs.size() == 1](KernelCall& call) {
      return Run(white, call);
    });
  }

 private:
  static absl::Status CheckChannels(const Shape& audio, const Shape& noise) {
    if (audio.WithoutFirst() == noise.WithoutFirst()) return absl::OkStatus();
    return BadData("the audio has ", CountOf(audio[1], "channel"),
                   ", but the noise ", noise[1]);
  }

  absl::Status Run(bool white, KernelCall& call) const {
    const TensorRef in = call.input(0);
    const MutableTensorRef out = call.output(0);
    const size_t size = in.shape.elements();
    const auto audio =
        absl::MakeSpan(reinterpret_cast<const float*>(in.data), size);
    const auto mix = absl::MakeSpan(reinterpret_cast<float*>(out.data), size);
    Random& random = call.random();
    const double snr = random.Uniform(options_.min_snr, options_.max_snr);
    if (white) {
      for (float& sample : mix) sample = static_cast<float>(random.Normal());
    } else {
      SL_RETURN_IF_ERROR(CheckChannels(in.shape, call.input(1).shape));
      LoopNoise(call.input(1), random, out);
    }
    const double noise = EnergyOf(mix);
    const double gain =
        noise > 0 ? std::sqrt(EnergyOf(audio) / noise) * std::pow(10, -snr / 20)
                  : 0;
    for (size_t i = 0; i < size; ++i) {
      mix[i] = static_cast<float>(audio[i] + gain * mix[i]);
    }
    return absl::OkStatus();
  }

  AddNoiseOptions options_;
};

}  // namespace
}  // namespace internal

OpPtr AddNoise(const AddNoiseOptions& options) {
  return std::make_shared<internal::AddNoiseOp>(options);
}

}  // namespace shapeline
