#include "shapeline/train/internal/graph/layer.h"
#include "shapeline/train/layers.h"

namespace shapeline::nn {
namespace internal {
namespace {

class AttentionLayer final : public Layer {
 public:
  explicit AttentionLayer(const AttentionOptions& options)
      : options_(options) {}

  std::string Describe() const override {
    return Cat("Attention(heads=", options_.heads,
               options_.causal ? ", causal)" : ")");
  }

  Arity arity() const override { return {3, 3, 1}; }

  absl::StatusOr<FieldSpec> OutputSpec(
      absl::Span<const FieldSpec> inputs) const override {
    SL_RETURN_IF_ERROR(ExpectSizes({{"heads", options_.heads}}));
    for (const FieldSpec& input : inputs) {
      SL_RETURN_IF_ERROR(ExpectSequences(input));
      if (WidthOf(input) % options_.heads != 0) {
        return Invalid(".heads must divide the width of ", input);
      }
    }
    if (WidthOf(inputs[0]) != WidthOf(inputs[1])) {
      return Invalid("the query ", inputs[0], " and the key ", inputs[1],
                     " must be equally wide; a Dense can make them so");
    }
    return WithWidth(inputs[0], WidthOf(inputs[2]));
  }

  WorkspaceSize WorkspaceFor(const LayerCall& call) const override {
    return call.backend.AttentionWorkspace(Descriptor(call));
  }

  void Forward(const LayerCall& call) const override {
    call.backend.AttentionForward(Descriptor(call), call.output, call.space);
  }

  void Backward(const LayerCall& call) const override {
    call.backend.AttentionBackward(Descriptor(call), call.output, call.space);
  }

 private:
  AttentionArgs Descriptor(const LayerCall& call) const {
    return {options_.heads, options_.causal, *call.inputs[0], *call.inputs[1],
            *call.inputs[2]};
  }

  AttentionOptions options_;
};

}  // namespace
}  // namespace internal

LayerPtr Attention(const AttentionOptions& options) {
  return std::make_shared<internal::AttentionLayer>(options);
}

}  // namespace shapeline::nn
