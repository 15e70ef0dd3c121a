#include "shapeline/train/internal/graph/layer.h"
#include "shapeline/train/layers.h"

namespace shapeline::nn {
namespace internal {
namespace {

class MeanOverTimeLayer final : public Layer {
 public:
  std::string Describe() const override { return "MeanOverTime"; }

  absl::StatusOr<FieldSpec> OutputSpec(
      absl::Span<const FieldSpec> inputs) const override {
    SL_RETURN_IF_ERROR(ExpectSequences(inputs[0]));
    return FieldSpec{.axes = {inputs[0].axes[0], inputs[0].axes[2]}};
  }

  absl::StatusOr<Extents> OutputExtents(
      const ExtentsCall& call) const override {
    // Not from the input's lengths: a row of no steps is still a real row.
    return Extents::Vectors(call.row_weights, call.input().width);
  }

  void Forward(const LayerCall& call) const override {
    call.backend.MeanOverTimeForward(call.input(), call.output);
  }

  void Backward(const LayerCall& call) const override {
    call.backend.MeanOverTimeBackward(call.input(), call.output);
  }
};

}  // namespace
}  // namespace internal

LayerPtr MeanOverTime() {
  return std::make_shared<internal::MeanOverTimeLayer>();
}

}  // namespace shapeline::nn
