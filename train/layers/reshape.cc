#include "shapeline/train/internal/graph/layer.h"
#include "shapeline/train/layers.h"

namespace shapeline::nn {
namespace internal {
namespace {

class ReshapeLayer final : public Layer {
 public:
  explicit ReshapeLayer(const ReshapeOptions& options)
      : keep_(options.keep), shape_(options.shape) {}

  std::string Describe() const override {
    return Cat("Reshape(keep=", keep_, UnlessDefault(Shape(), "shape", shape_),
               ")");
  }

  absl::StatusOr<FieldSpec> OutputSpec(
      absl::Span<const FieldSpec> inputs) const override {
    const FieldSpec& input = inputs[0];
    SL_RETURN_IF_ERROR(ExpectFloats(input));
    if (keep_ < 0 || keep_ >= input.rank()) {
      return Invalid(".keep must be from 0 to ", input.rank() - 1, " for ",
                     input, ", but is ", keep_);
    }
    if (keep_ + std::max(shape_.rank(), 1) > kMaxStepAxes + 1) {
      return Invalid("a value has at most three axes after its rows");
    }
    FieldSpec output = FloatsLike(input);
    int64_t count = 1;
    for (; output.rank() > 1 + keep_; output.axes.pop_back()) {
      const Axis& axis = output.axes.back();
      if (!axis.fixed()) {
        return Invalid("it would need a fixed extent for the axis ", axis,
                       " of ", input, "; raise .keep to ", output.rank() - 1,
                       ", or crop or resize it to one size");
      }
      count *= axis.max();
    }
    for (const int64_t extent : shape_) {
      SL_RETURN_IF_ERROR(ExpectSizes({{"shape", extent}}));
      output.axes.emplace_back(extent);
    }
    if (shape_.rank() == 0) {
      output.axes.emplace_back(count);
    } else if (shape_.elements() != count) {
      return Invalid(".shape holds ", shape_.elements(), " numbers, but ",
                     input, " has ", count, " after the axes that are kept");
    }
    return output;
  }

  bool TakesAnyWidth(const FieldSpec& input) const override {
    return keep_ == input.rank() - 1;
  }

  absl::StatusOr<Extents> OutputExtents(
      const ExtentsCall& call) const override {
    const Extents& in = call.input();
    const FieldSpec& spec = call.output_spec;
    Extents out = Extents::Vectors(call.row_weights, WidthOf(spec));
    out.step_axes = StepAxes(spec);
    for (int axis = 1; axis <= out.step_axes; ++axis) {
      int64_t& extent = axis == 1 ? out.steps : out.columns;
      auto& lengths = axis == 1 ? out.lengths : out.column_lengths;
      if (axis <= std::min(keep_, in.step_axes)) {
        extent = axis == 1 ? in.steps : in.columns;
        lengths = axis == 1 ? in.lengths : in.column_lengths;
      } else {
        extent = spec.axes[axis].max();
        for (int64_t& length : lengths) length *= extent;
      }
    }
    if (out.elements() != in.elements()) {
      return Invalid("it gives ", spec,
                     ", so the axes after those that it keeps must be as in "
                     "training, but in this batch they differ");
    }
    return out;
  }

  // Both sides lie alike in memory, so the input's extents serve for both.
  void Forward(const LayerCall& call) const override {
    const Extents& extents = call.input().extents;
    call.backend.Copy({extents, extents, extents.width}, call.input().values,
                      call.output.values);
  }

  void Backward(const LayerCall& call) const override {
    const Extents& extents = call.input().extents;
    call.backend.Copy({.from = extents,
                       .to = extents,
                       .channels = extents.width,
                       .add = true},
                      call.output.gradient, call.input().gradient);
  }

 private:
  int keep_;
  Shape shape_;
};

}  // namespace
}  // namespace internal

LayerPtr Reshape(const ReshapeOptions& options) {
  return std::make_shared<internal::ReshapeLayer>(options);
}

}  // namespace shapeline::nn
