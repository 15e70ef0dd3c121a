#include "shapeline/train/internal/errors.h"
#include "shapeline/train/internal/layer.h"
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

  Extents OutputExtents(absl::Span<const Operand* const> inputs,
                        absl::Span<const float> row_weights) const override {
    const Extents& in = inputs[0]->extents;
    Extents out = {.rows = in.rows, .steps = 1, .width = in.width};
    // Not from the input's lengths: a row of no steps is still a real row.
    for (const float weight : row_weights) {
      out.lengths.push_back(weight > 0 ? 1 : 0);
    }
    return out;
  }

  void Forward(const LayerCall& call) const override {
    call.backend.MeanOverTime(call.input().extents, call.input().values,
                              call.output.values);
  }

  void Backward(const LayerCall& call) const override {
    call.backend.MeanOverTimeBackward(
        call.input().extents, call.output.gradient, call.input().gradient);
  }
};

}  // namespace
}  // namespace internal

LayerPtr MeanOverTime() {
  return std::make_shared<internal::MeanOverTimeLayer>();
}

}  // namespace shapeline::nn
