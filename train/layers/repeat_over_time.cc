#include "shapeline/train/internal/graph/layer.h"
#include "shapeline/train/layers.h"

namespace shapeline::nn {
namespace internal {
namespace {

class RepeatOverTimeLayer final : public Layer {
 public:
  std::string Describe() const override { return "RepeatOverTime"; }

  Arity arity() const override { return {2, 2, Arity::kAny}; }

  absl::StatusOr<FieldSpec> OutputSpec(
      absl::Span<const FieldSpec> inputs) const override {
    SL_RETURN_IF_ERROR(ExpectWidth(inputs[0]));
    if (StepAxes(inputs[0]) != 0 || StepAxes(inputs[1]) != 1) {
      return Invalid(
          "expected a vector f32[rows, width] and then a sequence, but found ",
          inputs[0], " and ", inputs[1]);
    }
    return WithWidth(inputs[1], WidthOf(inputs[0]));
  }

  absl::StatusOr<Extents> OutputExtents(
      const ExtentsCall& call) const override {
    return call.inputs[1]->extents.WithWidth(call.input().width);
  }

  void Forward(const LayerCall& call) const override {
    call.backend.RepeatOverTimeForward(call.input(), call.output);
  }

  void Backward(const LayerCall& call) const override {
    if (!call.input().gradient) return;
    call.backend.RepeatOverTimeBackward(call.input(), call.output);
  }
};

}  // namespace
}  // namespace internal

LayerPtr RepeatOverTime() {
  return std::make_shared<internal::RepeatOverTimeLayer>();
}

}  // namespace shapeline::nn
