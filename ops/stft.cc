#include "shapeline/ops/stft.h"

#include "shapeline/ops/internal/audio/short_time_transform.h"
#include "shapeline/ops/internal/description.h"
#include "shapeline/ops/internal/identities.h"

namespace shapeline {
namespace internal {
namespace {

class StftKernel final : public Kernel {
 public:
  explicit StftKernel(const StftOptions& options) : transform_(options) {}

  absl::Status Run(KernelCall& call) override {
    const auto audio = call.input(0).As<float, kAny>();
    const MutableTensorRef out = call.output(0);
    for (int64_t first = 0; first < out.shape[0]; first += kLanes) {
      StoreFrames(transform_.Take(audio, first), first, out);
    }
    return absl::OkStatus();
  }

 private:
  ShortTimeTransform transform_;
};

class StftOp final : public Op {
 public:
  explicit StftOp(const StftOptions& options) : options_(options) {}

  std::string Describe() const override {
    return Description("Stft")
        .Add("window", options_.window, 0)
        .Add("hop", options_.hop, 0)
        .Add("fft", options_.fft, 0)
        .Flag("center=false", !options_.center)
        .Flag("reflect", options_.reflect)
        .Flag("power", options_.spectrum == Spectrum::kPower)
        .Flag("complex", options_.spectrum == Spectrum::kComplex)
        .str();
  }

  OpTraits traits() const override {
    return WithIdentity(IdentityOf(options_), {.version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    const StftOptions options = WithDefaultSizes(options_, inputs[0].rate);
    SL_ASSIGN_OR_RETURN(const Axis frames, FrameAxis(options, inputs[0]));
    FieldSpec output = {.axes = {frames, options.fft / 2 + 1}};
    if (options.spectrum == Spectrum::kComplex) output.axes.emplace_back(2);
    return std::vector{output};
  }

  absl::Status Check(CheckCall& call) const override {
    CountUnframed(WithDefaultSizes(options_, call.specs[0].rate), call);
    return absl::OkStatus();
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec> inputs) const override {
    return std::make_unique<StftKernel>(
        WithDefaultSizes(options_, inputs[0].rate));
  }

 private:
  StftOptions options_;
};

}  // namespace
}  // namespace internal

OpPtr Stft(const StftOptions& options) {
  return std::make_shared<internal::StftOp>(options);
}

}  // namespace shapeline
