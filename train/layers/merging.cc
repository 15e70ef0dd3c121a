// The layers that join values position by position.
#include "shapeline/train/internal/graph/layer.h"
#include "shapeline/train/layers.h"

namespace shapeline::nn {
namespace internal {
namespace {

absl::StatusOr<FieldSpec> SpecOfAll(absl::Span<const FieldSpec> inputs) {
  for (const FieldSpec& input : inputs) {
    SL_RETURN_IF_ERROR(ExpectOneShape(inputs[0], input));
  }
  return FloatsLike(inputs[0]);
}

// A sum, or with `side_by_side` a concatenation.
class GatheringLayer final : public Layer {
 public:
  explicit GatheringLayer(bool side_by_side) : side_by_side_(side_by_side) {}

  std::string Describe() const override {
    return side_by_side_ ? "Concat" : "Add";
  }

  Arity arity() const override { return {2, Arity::kAny}; }

  absl::StatusOr<FieldSpec> OutputSpec(
      absl::Span<const FieldSpec> inputs) const override {
    if (!side_by_side_) return SpecOfAll(inputs);
    int64_t width = 0;
    for (const FieldSpec& input : inputs) {
      SL_RETURN_IF_ERROR(ExpectWidth(input));
      if (input.rank() != inputs[0].rank()) {
        return Invalid("expected values of one rank, but found ", inputs[0],
                       " and ", input, "; nothing is broadcast");
      }
      width += WidthOf(input);
    }
    return WithWidth(inputs[0], width);
  }

  void Forward(const LayerCall& call) const override {
    int64_t first = 0;
    bool add = false;
    for (const Operand* input : call.inputs) {
      call.backend.Copy({.from = input->extents,
                         .to = call.output.extents,
                         .channels = input->extents.width,
                         .first_to = first,
                         .add = add},
                        input->values, call.output.values);
      if (side_by_side_) first += input->extents.width;
      add = !side_by_side_;
    }
  }

  void Backward(const LayerCall& call) const override {
    int64_t first = 0;
    for (const Operand* input : call.inputs) {
      if (input->gradient) {
        call.backend.Copy({.from = call.output.extents,
                           .to = input->extents,
                           .channels = input->extents.width,
                           .first_from = first,
                           .add = true},
                          call.output.gradient, input->gradient);
      }
      if (side_by_side_) first += input->extents.width;
    }
  }

 private:
  bool side_by_side_;
};

class MultiplyLayer final : public Layer {
 public:
  std::string Describe() const override { return "Multiply"; }

  Arity arity() const override { return {2, 2}; }

  absl::StatusOr<FieldSpec> OutputSpec(
      absl::Span<const FieldSpec> inputs) const override {
    return SpecOfAll(inputs);
  }

  void Forward(const LayerCall& call) const override {
    call.backend.MultiplyForward(*call.inputs[0], *call.inputs[1], call.output);
  }

  void Backward(const LayerCall& call) const override {
    call.backend.MultiplyBackward(*call.inputs[0], *call.inputs[1],
                                  call.output);
  }
};

}  // namespace
}  // namespace internal

LayerPtr Add() {
  return std::make_shared<internal::GatheringLayer>(/*side_by_side=*/false);
}

LayerPtr Concat() {
  return std::make_shared<internal::GatheringLayer>(/*side_by_side=*/true);
}

LayerPtr Multiply() { return std::make_shared<internal::MultiplyLayer>(); }

}  // namespace shapeline::nn
