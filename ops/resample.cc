#include "shapeline/ops/resample.h"

#include "shapeline/base/errors.h"
#include "shapeline/ops/internal/audio/resampler.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/ops/internal/spec_rules.h"

namespace shapeline {
namespace internal {
namespace {

class ResampleOp final : public Op {
 public:
  explicit ResampleOp(int rate) : rate_(rate) {}

  std::string Describe() const override {
    return Cat("Resample(rate=", rate_, ')');
  }

  OpTraits traits() const override {
    return WithIdentity(IdentityOf(ResampleOptions{rate_}), {.version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    if (rate_ < 1) return Invalid("`rate` must be positive");
    FieldSpec audio = inputs[0];
    SL_RETURN_IF_ERROR(RequireAudio(audio));
    SL_RETURN_IF_ERROR(RequireRate(audio));
    audio.axes[0] =
        audio.axes[0].Derive("samples", ResampledLength(audio.rate, rate_));
    audio.rate = rate_;
    return std::vector{audio};
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec> inputs) const override {
    return Kernel::From([from = inputs[0].rate, to = rate_](KernelCall& call) {
      return ResampleInto(call.input(0), from, call.output(0), to);
    });
  }

 private:
  int rate_;
};

}  // namespace
}  // namespace internal

OpPtr Resample(const ResampleOptions& options) {
  return std::make_shared<internal::ResampleOp>(options.rate);
}

}  // namespace shapeline
