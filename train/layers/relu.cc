#include "shapeline/train/internal/errors.h"
#include "shapeline/train/internal/layer.h"
#include "shapeline/train/layers.h"

namespace shapeline::nn {
namespace internal {
namespace {

class ReluLayer final : public Layer {
 public:
  std::string Describe() const override { return "ReLU"; }

  absl::StatusOr<FieldSpec> OutputSpec(
      absl::Span<const FieldSpec> inputs) const override {
    SL_RETURN_IF_ERROR(ExpectFloats(inputs[0]));
    return FieldSpec{.axes = inputs[0].axes};
  }

  Extents OutputExtents(
      absl::Span<const Operand* const> inputs,
      absl::Span<const float> /*row_weights*/) const override {
    return inputs[0]->extents;
  }

  void Forward(const LayerCall& call) const override {
    call.backend.Relu(call.output.extents.elements(), call.input().values,
                      call.output.values);
  }

  void Backward(const LayerCall& call) const override {
    call.backend.ReluBackward(call.output.extents.elements(), call.output,
                              call.input().gradient);
  }
};

}  // namespace
}  // namespace internal

LayerPtr ReLU() { return std::make_shared<internal::ReluLayer>(); }

}  // namespace shapeline::nn
