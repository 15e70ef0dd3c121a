#include "shapeline/train/internal/errors.h"
#include "shapeline/train/internal/layer.h"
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
    SL_RETURN_IF_ERROR(ExpectFloats(inputs[0]));
    return WithWidth(inputs[0], units_);
  }

  std::vector<WeightSpec> Weights(
      absl::Span<const FieldSpec> inputs) const override {
    const int64_t width = WidthOf(inputs[0]);
    return {{"weight", {units_, width}, width}, {"bias", {units_}, width}};
  }

  Extents OutputExtents(
      absl::Span<const Operand* const> inputs,
      absl::Span<const float> /*row_weights*/) const override {
    return inputs[0]->extents.WithWidth(units_);
  }

  void Forward(const LayerCall& call) const override {
    const Extents& in = call.input().extents;
    call.backend.MatMul({.rows = in.rows * in.steps,
                         .columns = units_,
                         .depth = in.width,
                         .transpose_b = true},
                        call.input().values, call.weights[0].values,
                        call.output.values);
    call.backend.AddBias(call.output.extents, call.weights[1].values,
                         call.output.values);
  }

  void Backward(const LayerCall& call) const override {
    const Extents& in = call.input().extents;
    call.backend.MatMul({.rows = units_,
                         .columns = in.width,
                         .depth = in.rows * in.steps,
                         .transpose_a = true,
                         .add = true},
                        call.output.gradient, call.input().values,
                        call.weights[0].gradient);
    call.backend.BiasBackward(call.output.extents, call.output.gradient,
                              call.weights[1].gradient);
    if (!call.input().gradient) return;
    call.backend.MatMul({.rows = in.rows * in.steps,
                         .columns = in.width,
                         .depth = units_,
                         .add = true},
                        call.output.gradient, call.weights[0].values,
                        call.input().gradient);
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
