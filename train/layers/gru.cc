#include "shapeline/train/internal/errors.h"
#include "shapeline/train/internal/layer.h"
#include "shapeline/train/layers.h"

namespace shapeline::nn {
namespace internal {
namespace {

class GruLayer final : public Layer {
 public:
  explicit GruLayer(const GruOptions& options)
      : Layer(options.name), units_(options.units), layers_(options.layers) {}

  std::string Describe() const override {
    return Cat("Gru(units=", units_,
               layers_ == 1 ? "" : Cat(", layers=", layers_), ")");
  }

  absl::StatusOr<FieldSpec> OutputSpec(
      absl::Span<const FieldSpec> inputs) const override {
    SL_RETURN_IF_ERROR(ExpectSizes({{"units", units_}, {"layers", layers_}}));
    SL_RETURN_IF_ERROR(ExpectSequences(inputs[0]));
    return WithWidth(inputs[0], units_);
  }

  std::vector<WeightSpec> Weights(
      absl::Span<const FieldSpec> inputs) const override {
    const int64_t gates = 3 * units_;
    std::vector<WeightSpec> weights;
    for (int64_t layer = 0; layer < layers_; ++layer) {
      const int64_t width = layer == 0 ? WidthOf(inputs[0]) : units_;
      weights.push_back({Cat("weight_ih_l", layer), {gates, width}, units_});
      weights.push_back({Cat("weight_hh_l", layer), {gates, units_}, units_});
      weights.push_back({Cat("bias_ih_l", layer), {gates}, units_});
      weights.push_back({Cat("bias_hh_l", layer), {gates}, units_});
    }
    return weights;
  }

  Extents OutputExtents(
      absl::Span<const Operand* const> inputs,
      absl::Span<const float> /*row_weights*/) const override {
    return inputs[0]->extents.WithWidth(units_);
  }

  Space Needs(const LayerCall& call) const override {
    return call.backend.RnnSpace(Descriptor(call));
  }

  void Forward(const LayerCall& call) const override {
    call.backend.RnnForward(Descriptor(call), call.input().values,
                            ByLayer(call.weights), call.output.values,
                            call.space);
  }

  void Backward(const LayerCall& call) const override {
    call.backend.RnnBackward(Descriptor(call), call.input(),
                             ByLayer(call.weights), call.output, call.space);
  }

 private:
  Recurrence Descriptor(const LayerCall& call) const {
    return {.in = call.input().extents, .units = units_, .layers = layers_};
  }

  static std::vector<RnnWeights> ByLayer(absl::Span<const Variable> weights) {
    std::vector<RnnWeights> layers;
    for (; !weights.empty(); weights.remove_prefix(4)) {
      layers.push_back({weights[0], weights[1], weights[2], weights[3]});
    }
    return layers;
  }

  int64_t units_;
  int64_t layers_;
};

}  // namespace
}  // namespace internal

LayerPtr Gru(const GruOptions& options) {
  return std::make_shared<internal::GruLayer>(options);
}

}  // namespace shapeline::nn
