#include "shapeline/ops/reverberate.h"

#include <algorithm>
#include <cmath>

#include "shapeline/base/errors.h"
#include "shapeline/ops/internal/audio/convolver.h"
#include "shapeline/ops/internal/description.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/ops/internal/simd/elementwise.h"

namespace shapeline {
namespace internal {
namespace {

class ReverberateKernel final : public Kernel {
 public:
  explicit ReverberateKernel(const ReverberateOptions& options)
      : options_(options) {}

  absl::Status Run(KernelCall& call) override {
    const auto audio = absl::MakeConstSpan(
        call.input(0).As<float, kAny>().data(), call.input(0).shape[0]);
    const auto response = absl::MakeConstSpan(
        call.input(1).As<float, kAny>().data(), call.input(1).shape[0]);
    const auto out =
        absl::MakeSpan(call.output(0).As<float, kAny>().data(), audio.size());
    if (const double energy = EnergyOf(response);
        energy == 0 || !std::isfinite(energy)) {
      return BadData("its impulse response is ",
                     energy == 0 ? "silent" : "not finite");
    }
    const auto* const peak = std::ranges::max_element(
        response, {}, [](float tap) { return std::abs(tap); });
    const int64_t delay = options_.align ? peak - response.data() : 0;
    // Later taps reach no sample of the result.
    convolver_.SetFilter(response.subspan(0, delay + audio.size() + 1));
    convolver_.Run(audio, delay, out);
    if (!options_.keep_power) return absl::OkStatus();
    const double energy = EnergyOf(out);
    const auto gain = static_cast<float>(
        energy > 0 ? std::sqrt(EnergyOf(audio) / energy) : 1);
    MultiplyBy(out.data(), gain, out);
    return absl::OkStatus();
  }

 private:
  ReverberateOptions options_;
  Convolver convolver_;
};

class ReverberateOp final : public Op {
 public:
  explicit ReverberateOp(const ReverberateOptions& options)
      : options_(options) {}

  std::string Describe() const override {
    return Description("Reverberate")
        .Flag("align=false", !options_.align)
        .Flag("keep_power=false", !options_.keep_power)
        .str();
  }

  OpTraits traits() const override {
    return WithIdentity(IdentityOf(options_), {.inputs = 2, .version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    for (const FieldSpec& input : inputs) {
      SL_RETURN_IF_ERROR(input.Expect(DType::kF32, {kAny}));
    }
    if (inputs[0].rate != inputs[1].rate) {
      return Invalid(inputs[0], " and ", inputs[1],
                     " differ in rate; decode both alike");
    }
    return std::vector{inputs[0]};
  }

  absl::Status Check(CheckCall& call) const override {
    if (call.extents[1][0] > 0) return absl::OkStatus();
    return BadData("its impulse response can be empty; Filter such clips out");
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec>) const override {
    return std::make_unique<ReverberateKernel>(options_);
  }

 private:
  ReverberateOptions options_;
};

}  // namespace
}  // namespace internal

OpPtr Reverberate(const ReverberateOptions& options) {
  return std::make_shared<internal::ReverberateOp>(options);
}

}  // namespace shapeline
