#include "shapeline/ops/random_speed.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/ops/internal/audio/resampler.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/ops/internal/spec_rules.h"

namespace shapeline {
namespace internal {
namespace {

// A speed is a rate from which to resample to this one.
constexpr int kPlainSpeed = 1000;

int ToSpeed(double factor) {
  return static_cast<int>(std::lround(factor * kPlainSpeed));
}

class RandomSpeedOp final : public Op {
 public:
  explicit RandomSpeedOp(std::vector<double> factors)
      : factors_(std::move(factors)) {}

  std::string Describe() const override {
    return Cat("RandomSpeed(", Join(factors_, ", "), ')');
  }

  OpTraits traits() const override {
    return WithIdentity(
        IdentityOf(RandomSpeedOptions{factors_}),
        {.inputs = kAny, .random = true, .moves = true, .version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    if (factors_.empty() || !std::ranges::all_of(factors_, [](double factor) {
          return 0.1 <= factor && factor <= 10;
        })) {
      return Invalid("`factors` needs one or more numbers from 0.1 to 10");
    }
    const auto [slowest, fastest] = std::ranges::minmax(factors_);
    std::vector<FieldSpec> outputs(inputs.begin(), inputs.end());
    Successors successors;
    for (FieldSpec& audio : outputs) {
      SL_RETURN_IF_ERROR(RequireAudio(audio));
      audio.axes[0] = successors.Of(
          audio.axes[0],
          audio.axes[0].DeriveRandom(
              "samples", ResampledLength(ToSpeed(fastest), kPlainSpeed),
              ResampledLength(ToSpeed(slowest), kPlainSpeed)));
    }
    return outputs;
  }

  absl::Status Extents(const ExtentsCall& call) const override {
    const AxisRule length = ResampledLength(Draw(call.random), kPlainSpeed);
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      call.outputs[i][0] = length(call.extents[i][0]);
    }
    return absl::OkStatus();
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec> inputs) const override {
    return Kernel::From([this, fields = std::ssize(inputs)](KernelCall& call) {
      const int speed = Draw(call.random());
      for (int i = 0; i < fields; ++i) {
        SL_RETURN_IF_ERROR(
            ResampleInto(call.input(i), speed, call.output(i), kPlainSpeed));
      }
      return absl::OkStatus();
    });
  }

 private:
  int Draw(Random& random) const {
    return ToSpeed(factors_[random.Below(std::ssize(factors_))]);
  }

  std::vector<double> factors_;
};

}  // namespace
}  // namespace internal

OpPtr RandomSpeed(const RandomSpeedOptions& options) {
  return std::make_shared<internal::RandomSpeedOp>(options.factors);
}

}  // namespace shapeline
