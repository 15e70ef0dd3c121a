// The layers that move a window over a sequence or an image.
#include "shapeline/train/internal/graph/layer.h"
#include "shapeline/train/layers.h"

namespace shapeline::nn {
namespace internal {
namespace {

// "3", or "3x5".
std::string SizeText(const Size2D& size) {
  return size.height == size.width ? Cat(size.height)
                                   : Cat(size.height, 'x', size.width);
}

absl::Status ExpectSize(std::string_view option, const Size2D& size) {
  return ExpectSizes({{option, size.height}, {option, size.width}});
}

// What convolutions and pools share: how lengths pass through them.
class WindowLayer : public Layer {
 public:
  explicit WindowLayer(const Conv2DOptions& options)
      : Layer(options.name), options_(options) {}

  absl::StatusOr<Extents> OutputExtents(
      const ExtentsCall& call) const override {
    Extents out = call.input().WithWidth(WidthOf(call.output_spec));
    const Window window = WindowOver(out.step_axes);
    const AxisRule down = RuleOf(window.steps);
    const AxisRule across = RuleOf(window.columns);
    out.steps = down(out.steps);
    out.columns = across(out.columns);
    for (int64_t& length : out.lengths) length = down(length);
    for (int64_t& length : out.column_lengths) length = across(length);
    return out;
  }

 protected:
  const Conv2DOptions& options() const { return options_; }

  Window WindowOver(int step_axes) const {
    return {WindowAxisOf(&Size2D::height),
            step_axes == 2 ? WindowAxisOf(&Size2D::width) : WindowAxis()};
  }
  Window WindowOf(const LayerCall& call) const {
    return WindowOver(call.output.extents.step_axes);
  }

  absl::StatusOr<FieldSpec> SlideOver(const FieldSpec& input, int64_t width,
                                      std::string_view remedy) const {
    const Window window = WindowOver(StepAxes(input));
    FieldSpec output = WithWidth(input, width);
    for (int axis = 1; axis <= StepAxes(input); ++axis) {
      const WindowAxis& slide = axis == 1 ? window.steps : window.columns;
      output.axes[axis] = input.axes[axis].Derive(
          StepAxes(input) == 1 ? "steps" : input.axes[axis].name(),
          RuleOf(slide));
      if (options_.padding == Padding::kValid && output.axes[axis].max() == 0) {
        return Invalid("the window spans ", slide.reach() + 1,
                       " steps, which is more than any row of ", input,
                       " has; ", remedy);
      }
    }
    return output;
  }

 private:
  WindowAxis WindowAxisOf(int64_t Size2D::* axis) const {
    WindowAxis slide = {options_.kernel.*axis, options_.stride.*axis,
                        options_.dilation.*axis};
    // Unlike TensorFlow's, these never depend on the length, which for a padded
    // row would be another row's.
    if (options_.padding != Padding::kValid) {
      slide.zeros_before =
          slide.reach() / (options_.padding == Padding::kCausal ? 1 : 2);
    }
    return slide;
  }

  AxisRule RuleOf(const WindowAxis& slide) const {
    const int64_t lost =
        options_.padding == Padding::kValid ? slide.reach() : 0;
    return {.add = slide.stride - 1 - lost, .divide = slide.stride};
  }

  Conv2DOptions options_;
};

class ConvolutionLayer final : public WindowLayer {
 public:
  ConvolutionLayer(int step_axes, const Conv2DOptions& options)
      : WindowLayer(options), step_axes_(step_axes) {}

  std::string Describe() const override {
    constexpr std::string_view kPaddings[] = {"same", "valid", "causal"};
    return Cat(
        "Conv", step_axes_, "D(filters=", options().filters,
        ", kernel=", SizeText(options().kernel),
        UnlessDefault<std::string>("1", "stride", SizeText(options().stride)),
        UnlessDefault<std::string>("1", "dilation",
                                   SizeText(options().dilation)),
        ", ", kPaddings[static_cast<size_t>(options().padding)], ")");
  }

  absl::StatusOr<FieldSpec> OutputSpec(
      absl::Span<const FieldSpec> inputs) const override {
    SL_RETURN_IF_ERROR(ExpectSizes({{"filters", options().filters}}));
    SL_RETURN_IF_ERROR(ExpectSize("kernel", options().kernel));
    SL_RETURN_IF_ERROR(ExpectSize("stride", options().stride));
    SL_RETURN_IF_ERROR(ExpectSize("dilation", options().dilation));
    if (step_axes_ == 2 && options().padding == Padding::kCausal) {
      return Invalid(".padding must be kSame or kValid: images have no time");
    }
    SL_RETURN_IF_ERROR(step_axes_ == 1 ? ExpectSequences(inputs[0])
                                       : ExpectImages(inputs[0]));
    return SlideOver(inputs[0], options().filters,
                     ".padding = Padding::kSame takes any length");
  }

  std::vector<WeightSpec> Weights(
      absl::Span<const FieldSpec> inputs) const override {
    Shape filter = {WidthOf(inputs[0]), options().kernel.height};
    if (step_axes_ == 2) filter.push_back(options().kernel.width);
    return {{"weight", filter.WithFirst(options().filters), filter.elements()},
            {"bias", {options().filters}, filter.elements()}};
  }

  WorkspaceSize WorkspaceFor(const LayerCall& call) const override {
    return call.backend.ConvolutionWorkspace(
        WindowOf(call), call.input().extents, call.output.extents);
  }

  void Forward(const LayerCall& call) const override {
    call.backend.ConvolutionForward(WindowOf(call), call.input(),
                                    call.weight_and_bias(), call.output,
                                    call.space);
  }

  void Backward(const LayerCall& call) const override {
    call.backend.ConvolutionBackward(WindowOf(call), call.input(),
                                     call.weight_and_bias(), call.output,
                                     call.space);
  }

 private:
  int step_axes_;
};

class MaxPoolLayer final : public WindowLayer {
 public:
  explicit MaxPoolLayer(const MaxPoolOptions& options)
      : WindowLayer(
            {.kernel = options.window,
             .stride = {Or(options.stride.height, options.window.height),
                        Or(options.stride.width, options.window.width)},
             .padding = Padding::kValid}) {}

  std::string Describe() const override {
    const std::string window = SizeText(options().kernel);
    return Cat("MaxPool(window=", window,
               UnlessDefault(window, "stride", SizeText(options().stride)),
               ")");
  }

  absl::StatusOr<FieldSpec> OutputSpec(
      absl::Span<const FieldSpec> inputs) const override {
    SL_RETURN_IF_ERROR(ExpectSize("window", options().kernel));
    SL_RETURN_IF_ERROR(ExpectSize("stride", options().stride));
    SL_RETURN_IF_ERROR(StepAxes(inputs[0]) == 2 ? ExpectImages(inputs[0])
                                                : ExpectSequences(inputs[0]));
    return SlideOver(inputs[0], WidthOf(inputs[0]), "give a smaller .window");
  }

  WorkspaceSize WorkspaceFor(const LayerCall& call) const override {
    return call.backend.MaxPoolWorkspace(call.input().extents);
  }

  void Forward(const LayerCall& call) const override {
    call.backend.MaxPoolForward(WindowOf(call), call.input(), call.output);
  }

  void Backward(const LayerCall& call) const override {
    call.backend.MaxPoolBackward(WindowOf(call), call.input(), call.output);
  }

 private:
  static int64_t Or(int64_t given, int64_t usual) {
    return given != 0 ? given : usual;
  }
};

}  // namespace
}  // namespace internal

LayerPtr Conv1D(const Conv1DOptions& options) {
  return std::make_shared<internal::ConvolutionLayer>(
      1, Conv2DOptions{options.filters, options.kernel, options.stride,
                       options.dilation, options.padding, options.name});
}

LayerPtr Conv2D(const Conv2DOptions& options) {
  return std::make_shared<internal::ConvolutionLayer>(2, options);
}

LayerPtr MaxPool(const MaxPoolOptions& options) {
  return std::make_shared<internal::MaxPoolLayer>(options);
}

}  // namespace shapeline::nn
