#include "shapeline/ops/random_gain.h"

#include <cmath>

#include "shapeline/base/errors.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/ops/internal/simd/elementwise.h"
#include "shapeline/ops/internal/spec_rules.h"

namespace shapeline {
namespace internal {
namespace {

class RandomGainOp final : public Op {
 public:
  explicit RandomGainOp(const RandomGainOptions& options) : options_(options) {}

  std::string Describe() const override {
    return Cat("RandomGain(", options_.min_db, " to ", options_.max_db, " dB)");
  }

  OpTraits traits() const override {
    return WithIdentity(IdentityOf(options_),
                        {.inputs = kAny, .random = true, .version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    if (!(-200 <= options_.min_db && options_.min_db <= options_.max_db &&
          options_.max_db <= 200)) {
      return Invalid(
          "`min_db` must be at most `max_db`, and both from -200 to 200");
    }
    for (const FieldSpec& audio : inputs)
      SL_RETURN_IF_ERROR(RequireAudio(audio));
    return std::vector<FieldSpec>(inputs.begin(), inputs.end());
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec> inputs) const override {
    return Kernel::From([this, fields = std::ssize(inputs)](KernelCall& call) {
      const auto gain = static_cast<float>(std::pow(
          10, call.random().Uniform(options_.min_db, options_.max_db) / 20));
      for (int i = 0; i < fields; ++i) {
        const TensorRef in = call.input(i);
        MultiplyBy(reinterpret_cast<const float*>(in.data), gain,
                   std::span(reinterpret_cast<float*>(call.output(i).data),
                             in.shape.elements()));
      }
      return absl::OkStatus();
    });
  }

 private:
  RandomGainOptions options_;
};

}  // namespace
}  // namespace internal

OpPtr RandomGain(const RandomGainOptions& options) {
  return std::make_shared<internal::RandomGainOp>(options);
}

}  // namespace shapeline
