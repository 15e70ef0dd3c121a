#include "shapeline/train/internal/graph/layer.h"
#include "shapeline/train/layers.h"

namespace shapeline::nn {
namespace internal {
namespace {

class DropoutLayer final : public Layer {
 public:
  explicit DropoutLayer(double rate) : rate_(rate) {}

  std::string Describe() const override {
    return Cat("Dropout(rate=", rate_, ")");
  }

  absl::StatusOr<FieldSpec> OutputSpec(
      absl::Span<const FieldSpec> inputs) const override {
    SL_RETURN_IF_ERROR(ExpectFraction("rate", rate_));
    SL_RETURN_IF_ERROR(ExpectFloats(inputs[0]));
    return FloatsLike(inputs[0]);
  }

  void Forward(const LayerCall& call) const override {
    const Extents& extents = call.output.extents;
    call.backend.Copy({extents, extents, extents.width}, call.input().values,
                      call.output.values);
    call.backend.Dropout(call.Mask(rate_), extents, call.output.values);
  }

  void Backward(const LayerCall& call) const override {
    const Extents& extents = call.output.extents;
    call.backend.Dropout(call.Mask(rate_), extents, call.output.gradient);
    call.backend.Copy({.from = extents,
                       .to = extents,
                       .channels = extents.width,
                       .add = true},
                      call.output.gradient, call.input().gradient);
  }

 private:
  double rate_;
};

}  // namespace
}  // namespace internal

LayerPtr Dropout(const DropoutOptions& options) {
  return std::make_shared<internal::DropoutLayer>(options.rate);
}

}  // namespace shapeline::nn
