#include "shapeline/train/internal/errors.h"
#include "shapeline/train/internal/layer.h"
#include "shapeline/train/layers.h"

namespace shapeline::nn {
namespace internal {
namespace {

class Conv1DLayer final : public Layer {
 public:
  explicit Conv1DLayer(const Conv1DOptions& options)
      : Layer(options.name), options_(options) {}

  std::string Describe() const override {
    constexpr std::string_view kPaddings[] = {"same", "valid", "causal"};
    return Cat(
        "Conv1D(filters=", options_.filters, ", kernel=", options_.kernel,
        options_.stride == 1 ? "" : Cat(", stride=", options_.stride),
        options_.dilation == 1 ? "" : Cat(", dilation=", options_.dilation),
        ", ", kPaddings[static_cast<size_t>(options_.padding)], ")");
  }

  absl::StatusOr<FieldSpec> OutputSpec(
      absl::Span<const FieldSpec> inputs) const override {
    SL_RETURN_IF_ERROR(ExpectSizes({{"filters", options_.filters},
                                    {"kernel", options_.kernel},
                                    {"stride", options_.stride},
                                    {"dilation", options_.dilation}}));
    SL_RETURN_IF_ERROR(ExpectSequences(inputs[0]));
    FieldSpec output = WithWidth(inputs[0], options_.filters);
    output.axes[1] = inputs[0].axes[1].Derive("steps", StepsRule());
    if (options_.padding == Padding::kValid && output.axes[1].max() == 0) {
      return Invalid("the kernel spans ", Reach() + 1,
                     " steps, which is more than any row of ", inputs[0],
                     " has; .padding = Padding::kSame takes any length");
    }
    return output;
  }

  std::vector<WeightSpec> Weights(
      absl::Span<const FieldSpec> inputs) const override {
    const int64_t width = WidthOf(inputs[0]);
    const int64_t fan_in = width * options_.kernel;
    return {{"weight", {options_.filters, width, options_.kernel}, fan_in},
            {"bias", {options_.filters}, fan_in}};
  }

  Extents OutputExtents(
      absl::Span<const Operand* const> inputs,
      absl::Span<const float> /*row_weights*/) const override {
    const AxisRule rule = StepsRule();
    Extents out = inputs[0]->extents.WithWidth(options_.filters);
    out.steps = rule(out.steps);
    for (int64_t& length : out.lengths) length = rule(length);
    return out;
  }

  Space Needs(const LayerCall& call) const override {
    return call.backend.ConvolutionSpace(Descriptor(call));
  }

  void Forward(const LayerCall& call) const override {
    call.backend.ConvolutionForward(Descriptor(call), call.input().values,
                                    call.weights[0].values, call.output.values,
                                    call.space);
    call.backend.AddBias(call.output.extents, call.weights[1].values,
                         call.output.values);
  }

  void Backward(const LayerCall& call) const override {
    call.backend.ConvolutionBackward(Descriptor(call), call.input(),
                                     call.weights[0], call.output.gradient,
                                     call.space);
    call.backend.BiasBackward(call.output.extents, call.output.gradient,
                              call.weights[1].gradient);
  }

 private:
  // From the first tap to the last.
  int64_t Reach() const { return options_.dilation * (options_.kernel - 1); }

  AxisRule StepsRule() const {
    const int64_t lost = options_.padding == Padding::kValid ? Reach() : 0;
    return {.add = options_.stride - 1 - lost, .divide = options_.stride};
  }

  // Unlike TensorFlow's, these never depend on the length, which for a padded
  // row would be another row's.
  int64_t ZerosBefore() const {
    if (options_.padding == Padding::kValid) return 0;
    return options_.padding == Padding::kCausal ? Reach() : Reach() / 2;
  }

  Convolution Descriptor(const LayerCall& call) const {
    return {.in = call.input().extents,
            .out = call.output.extents,
            .kernel = options_.kernel,
            .stride = options_.stride,
            .dilation = options_.dilation,
            .zeros_before = ZerosBefore()};
  }

  Conv1DOptions options_;
};

}  // namespace
}  // namespace internal

LayerPtr Conv1D(const Conv1DOptions& options) {
  return std::make_shared<internal::Conv1DLayer>(options);
}

}  // namespace shapeline::nn
