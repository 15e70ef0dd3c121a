#include <cmath>

#include "shapeline/train/internal/graph/layer.h"
#include "shapeline/train/layers.h"

namespace shapeline::nn {
namespace internal {
namespace {

class LayerNormLayer final : public Layer {
 public:
  explicit LayerNormLayer(const LayerNormOptions& options)
      : Layer(options.name), epsilon_(static_cast<float>(options.epsilon)) {}

  std::string Describe() const override {
    return Cat("LayerNorm(epsilon=", epsilon_, ")");
  }

  absl::StatusOr<FieldSpec> OutputSpec(
      absl::Span<const FieldSpec> inputs) const override {
    if (!(epsilon_ > 0 && std::isfinite(epsilon_))) {
      return Invalid(".epsilon must be positive, but is ", epsilon_);
    }
    SL_RETURN_IF_ERROR(ExpectWidth(inputs[0]));
    return FloatsLike(inputs[0]);
  }

  std::vector<WeightSpec> Weights(
      absl::Span<const FieldSpec> inputs) const override {
    const Shape shape = {WidthOf(inputs[0])};
    return {
        {.name = "weight", .shape = shape, .start = WeightSpec::Start::kOnes},
        {.name = "bias", .shape = shape, .start = WeightSpec::Start::kZeros}};
  }

  void Forward(const LayerCall& call) const override {
    call.backend.LayerNormForward(epsilon_, call.input(),
                                  call.weight_and_bias(), call.output);
  }

  void Backward(const LayerCall& call) const override {
    call.backend.LayerNormBackward(epsilon_, call.input(),
                                   call.weight_and_bias(), call.output);
  }

 private:
  float epsilon_;
};

}  // namespace
}  // namespace internal

LayerPtr LayerNorm(const LayerNormOptions& options) {
  return std::make_shared<internal::LayerNormLayer>(options);
}

}  // namespace shapeline::nn
