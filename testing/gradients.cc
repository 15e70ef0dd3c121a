#include "shapeline/testing/gradients.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <string>

#include "shapeline/base/errors.h"
#include "shapeline/pipeline/random.h"

namespace shapeline::testing {
namespace gradients {
namespace {

using internal::Cat;
using internal::Invalid;

absl::Span<float> FloatsOf(Tensor& tensor) {
  return absl::MakeSpan(reinterpret_cast<float*>(tensor.ref().data),
                        tensor.shape().elements());
}

Tensor Around(double mean, double spread, const Shape& shape, Random& random) {
  Tensor tensor(DType::kF32, shape);
  for (float& value : FloatsOf(tensor)) {
    value = static_cast<float>(mean + spread * random.Uniform(-1, 1));
  }
  return tensor;
}

template <typename Ref>
std::vector<Ref> RefsOf(std::vector<Tensor>& tensors) {
  std::vector<Ref> refs;
  refs.reserve(tensors.size());
  for (Tensor& tensor : tensors) refs.push_back(tensor.ref());
  return refs;
}

std::vector<Tensor> ZerosLike(const std::vector<Tensor>& tensors) {
  std::vector<Tensor> zeros;
  zeros.reserve(tensors.size());
  for (const Tensor& each : tensors)
    zeros.emplace_back(DType::kF32, each.shape());
  return zeros;
}

// The spec of a batch of just this row.
absl::StatusOr<FieldSpec> SpecOfRow(Tensor& row, const Axis& rows) {
  const Shape& shape = row.shape();
  const bool ids = row.dtype() == DType::kI32;
  if ((!ids && row.dtype() != DType::kF32) || shape.elements() == 0) {
    return Invalid("expected some f32 or i32 numbers, but found ", row.dtype(),
                   shape);
  }
  FieldSpec spec = {.dtype = row.dtype(), .axes = {rows}};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool is_width = !ids && axis + 1 == shape.rank();
    spec.axes.push_back(is_width ? Axis(shape[axis])
                                 : Axis::Variable("steps", 0, shape[axis]));
  }
  if (ids) {
    const auto [least, most] = std::ranges::minmax(absl::MakeSpan(
        reinterpret_cast<const int32_t*>(row.ref().data), shape.elements()));
    spec.range = {std::min(least, 0), int64_t{most} + 1};
  }
  return spec;
}

// Holds `gradient` to the slopes of `function` along each number of `values`.
absl::Status CompareSlopes(const std::string& name, Tensor& values,
                           Tensor& gradient,
                           const std::function<double()>& function,
                           const CheckGradientsOptions& options) {
  if (values.dtype() != DType::kF32) return absl::OkStatus();
  const double middle = function();
  for (int64_t i = 0; i < values.shape().elements(); ++i) {
    float& value = FloatsOf(values)[i];
    const float original = value;
    const auto slope = [&](double direction) {
      value += static_cast<float>(direction * options.step *
                                  std::max(std::abs(original), 1.0F));
      const double found = (function() - middle) / (value - original);
      value = original;
      return found;
    };
    const double before = slope(-1);
    const double after = slope(1);
    const double claimed = FloatsOf(gradient)[i];
    const double slack = options.tolerance * std::max(std::abs(claimed), 1.0);
    if (std::isfinite(claimed + before + after) &&
        claimed >= std::min(before, after) - slack &&
        claimed <= std::max(before, after) + slack) {
      continue;
    }
    return Invalid("Backward gives ", claimed, " for number ", i, " of ", name,
                   ", but the slope of Forward is ", (before + after) / 2);
  }
  return absl::OkStatus();
}

absl::Status ExpectDoubled(std::vector<Tensor>& once,
                           std::vector<Tensor>& twice, double tolerance) {
  for (size_t i = 0; i < once.size(); ++i) {
    if (std::ranges::equal(FloatsOf(once[i]), FloatsOf(twice[i]),
                           [&](float a, float b) {
                             return std::abs(2 * a - b) <=
                                    tolerance * std::max(std::abs(b), 1.0F);
                           })) {
      continue;
    }
    return Invalid("Backward overwrites a gradient, but must add to it");
  }
  return absl::OkStatus();
}

absl::Status OfLayer(const nn::CustomLayer& layer, std::vector<Tensor>& inputs,
                     const CheckGradientsOptions& options) {
  const Axis rows = Axis::Variable("batch", 1, 1);
  std::vector<FieldSpec> specs;
  for (Tensor& input : inputs) {
    SL_ASSIGN_OR_RETURN(specs.emplace_back(), SpecOfRow(input, rows));
  }
  if (specs.empty()) return Invalid("it needs an input");
  SL_ASSIGN_OR_RETURN(const nn::LayerShapes shapes, layer.Shapes(specs));
  Shape out;
  if (shapes.steps_of) {
    for (const Axis& axis :
         absl::MakeSpan(specs.at(*shapes.steps_of).axes).subspan(1)) {
      if (axis.has_lengths()) out.push_back(axis.max());
    }
  }
  out.push_back(shapes.width);

  Random random(options.seed);
  std::vector<Tensor> weights;
  weights.reserve(shapes.weights.size());
  for (const nn::CustomWeight& weight : shapes.weights) {
    // Weights that start as one number would hide faults.
    weights.push_back(Around(weight.mean,
                             weight.spread > 0 ? weight.spread : 0.5,
                             weight.shape, random));
  }
  Tensor doutput = Around(0, 1, out, random);
  const std::vector<TensorRef> input_refs = RefsOf<TensorRef>(inputs);
  const std::vector<TensorRef> weight_refs = RefsOf<TensorRef>(weights);
  const nn::LayerRow row = {input_refs, weight_refs};
  const auto forward = [&] {
    Tensor output(DType::kF32, out);
    layer.Forward(row, output.ref());
    const absl::Span<float> values = FloatsOf(output);
    return std::transform_reduce(values.begin(), values.end(),
                                 FloatsOf(doutput).begin(), 0.0, std::plus(),
                                 std::multiplies<double>());
  };
  std::vector<Tensor> dinputs = ZerosLike(inputs);
  std::vector<Tensor> dweights = ZerosLike(weights);
  const auto backward = [&] {
    layer.Backward(row, {doutput.ref(), RefsOf<MutableTensorRef>(dinputs),
                         RefsOf<MutableTensorRef>(dweights)});
  };

  backward();
  for (size_t i = 0; i < inputs.size(); ++i) {
    SL_RETURN_IF_ERROR(CompareSlopes(Cat("input ", i), inputs[i], dinputs[i],
                                     forward, options));
  }
  for (size_t i = 0; i < weights.size(); ++i) {
    SL_RETURN_IF_ERROR(CompareSlopes(internal::Quote(shapes.weights[i].name),
                                     weights[i], dweights[i], forward,
                                     options));
  }
  std::vector<Tensor> once = dweights;
  backward();
  return ExpectDoubled(once, dweights, options.tolerance);
}

}  // namespace
}  // namespace gradients

absl::Status CheckGradients(const nn::CustomLayer& layer,
                            std::vector<Tensor> inputs,
                            const CheckGradientsOptions& options) {
  return internal::WithContext(layer.Describe(), internal::Guard([&] {
                                 return gradients::OfLayer(layer, inputs,
                                                           options);
                               }));
}

absl::Status CheckGradients(const nn::CustomLoss& loss, Tensor output,
                            const Tensor& target,
                            const CheckGradientsOptions& options) {
  return internal::WithContext(
      loss.Describe(), internal::Guard([&] {
        if (output.dtype() != DType::kF32) {
          return internal::Invalid("the output must be f32, but is ",
                                   output.dtype());
        }
        Tensor gradient(DType::kF32, output.shape());
        loss.Backward(output.ref(), target.ref(), gradient.ref());
        return gradients::CompareSlopes(
            "the output", output, gradient,
            [&] { return loss.Forward(output.ref(), target.ref()); }, options);
      }));
}

}  // namespace shapeline::testing
