#include "shapeline/train/internal/graph/layer.h"
#include "shapeline/train/layers.h"

namespace shapeline::nn {
namespace internal {
namespace {

class DenseLayer final : public Layer {
 public:
  explicit DenseLayer(const DenseOptions& options)
      : Layer(options.name), units_(options.units) {}

  std::string Describe() const override {
    return Cat("Dense(units=", units_, ")");
  }

  absl::StatusOr<FieldSpec> OutputSpec(
      absl::Span<const FieldSpec> inputs) const override {
    SL_RETURN_IF_ERROR(ExpectSizes({{"units", units_}}));
    SL_RETURN_IF_ERROR(ExpectWidth(inputs[0]));
    return WithWidth(inputs[0], units_);
  }

  std::vector<WeightSpec> Weights(
      absl::Span<const FieldSpec> inputs) const override {
    const int64_t width = WidthOf(inputs[0]);
    return {{"weight", {units_, width}, width}, {"bias", {units_}, width}};
  }

  void Forward(const LayerCall& call) const override {
    call.backend.LinearForward(call.input(), call.weight_and_bias(),
                               call.output);
  }

  void Backward(const LayerCall& call) const override {
    call.backend.LinearBackward(call.input(), call.weight_and_bias(),
                                call.output);
  }

 private:
  int64_t units_;
};

}  // namespace
}  // namespace internal

LayerPtr Dense(const DenseOptions& options) {
  return std::make_shared<internal::DenseLayer>(options);
}

}  // namespace shapeline::nn
