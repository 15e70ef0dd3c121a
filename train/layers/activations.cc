#include <cmath>
#include <utility>

#include "shapeline/train/internal/graph/layer.h"
#include "shapeline/train/layers.h"

namespace shapeline::nn {
namespace internal {
namespace {

class ActivationLayer final : public Layer {
 public:
  ActivationLayer(std::string description, Activation::Kind kind,
                  double slope = 0)
      : description_(std::move(description)),
        activation_{kind, static_cast<float>(slope)} {}

  std::string Describe() const override { return description_; }

  absl::StatusOr<FieldSpec> OutputSpec(
      absl::Span<const FieldSpec> inputs) const override {
    if (!std::isfinite(activation_.slope)) {
      return Invalid(".slope must be finite");
    }
    SL_RETURN_IF_ERROR(activation_.kind == Activation::Kind::kSoftmax
                           ? ExpectWidth(inputs[0])
                           : ExpectFloats(inputs[0]));
    return FloatsLike(inputs[0]);
  }

  void Forward(const LayerCall& call) const override {
    call.backend.ActivationForward(activation_, call.input(), call.output);
  }

  void Backward(const LayerCall& call) const override {
    call.backend.ActivationBackward(activation_, call.input(), call.output);
  }

 private:
  std::string description_;
  Activation activation_;
};

}  // namespace
}  // namespace internal

using internal::Activation;
using internal::ActivationLayer;

LayerPtr ReLU() {
  return std::make_shared<ActivationLayer>("ReLU",
                                           Activation::Kind::kLeakyRelu);
}

LayerPtr LeakyReLU(const LeakyReLUOptions& options) {
  return std::make_shared<ActivationLayer>(
      internal::Cat("LeakyReLU(slope=", options.slope, ")"),
      Activation::Kind::kLeakyRelu, options.slope);
}

LayerPtr Sigmoid() {
  return std::make_shared<ActivationLayer>("Sigmoid",
                                           Activation::Kind::kSigmoid);
}

LayerPtr Tanh() {
  return std::make_shared<ActivationLayer>("Tanh", Activation::Kind::kTanh);
}

LayerPtr GELU() {
  return std::make_shared<ActivationLayer>("GELU", Activation::Kind::kGelu);
}

LayerPtr Softmax() {
  return std::make_shared<ActivationLayer>("Softmax",
                                           Activation::Kind::kSoftmax);
}

}  // namespace shapeline::nn
