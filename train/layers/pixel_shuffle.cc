#include "shapeline/train/internal/graph/layer.h"
#include "shapeline/train/layers.h"

namespace shapeline::nn {
namespace internal {
namespace {

class PixelShuffleLayer final : public Layer {
 public:
  explicit PixelShuffleLayer(int64_t scale) : scale_(scale) {}

  std::string Describe() const override {
    return Cat("PixelShuffle(scale=", scale_, ")");
  }

  absl::StatusOr<FieldSpec> OutputSpec(
      absl::Span<const FieldSpec> inputs) const override {
    const FieldSpec& input = inputs[0];
    SL_RETURN_IF_ERROR(ExpectSizes({{"scale", scale_}}));
    SL_RETURN_IF_ERROR(ExpectImages(input));
    const int64_t square = scale_ * scale_;
    if (WidthOf(input) % square != 0) {
      return Invalid("expected a multiple of ", square, " channels, but found ",
                     input, "; give the layer before it .filters = ", square,
                     " times the channels that you want");
    }
    FieldSpec output = WithWidth(input, WidthOf(input) / square);
    for (const int axis : {1, 2}) {
      output.axes[axis] = input.axes[axis].Derive(input.axes[axis].name(),
                                                  {.multiply = scale_});
    }
    return output;
  }

  absl::StatusOr<Extents> OutputExtents(
      const ExtentsCall& call) const override {
    Extents out = call.input().WithWidth(WidthOf(call.output_spec));
    out.steps *= scale_;
    out.columns *= scale_;
    for (int64_t& length : out.lengths) length *= scale_;
    for (int64_t& length : out.column_lengths) length *= scale_;
    return out;
  }

  void Forward(const LayerCall& call) const override {
    call.backend.PixelShuffleForward(scale_, call.input(), call.output);
  }

  void Backward(const LayerCall& call) const override {
    call.backend.PixelShuffleBackward(scale_, call.input(), call.output);
  }

 private:
  int64_t scale_;
};

}  // namespace
}  // namespace internal

LayerPtr PixelShuffle(const PixelShuffleOptions& options) {
  return std::make_shared<internal::PixelShuffleLayer>(options.scale);
}

}  // namespace shapeline::nn
