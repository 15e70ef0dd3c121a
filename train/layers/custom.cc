// Runs a CustomLayer on any back end, by way of the host.
#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "shapeline/train/custom_layer.h"
#include "shapeline/train/internal/graph/host_rows.h"
#include "shapeline/train/internal/graph/layer.h"

namespace shapeline::nn {
namespace internal {
namespace {

absl::Status CheckCustomWeights(const std::vector<CustomWeight>& weights) {
  std::set<std::string> names;
  for (const auto& [name, shape, mean, spread] : weights) {
    if (name.empty() || name.find_first_of("./") != std::string::npos ||
        !names.insert(name).second) {
      return Invalid(
          "each weight needs a name of its own, without a dot or a slash, but "
          "one is ",
          Quote(name));
    }
    double count = 1;
    for (const int64_t extent : shape) {
      count *= static_cast<double>(std::max<int64_t>(extent, 0));
    }
    if (count < 1 || count > 0x1p40 || !std::isfinite(mean + spread)) {
      return Invalid(
          "the weight ", Quote(name),
          " needs from 1 to 2^40 numbers and a finite start, but has "
          "the shape ",
          shape, ", .mean = ", mean, " and .spread = ", spread);
    }
  }
  return absl::OkStatus();
}

// The host's copy of what a layer reads.
struct HostOperands {
  // Calls `use` with one row of it.
  template <typename Use>
  void WithRow(int64_t row, const Use& use) const {
    std::vector<TensorRef> of_row;
    of_row.reserve(inputs.size());
    for (const HostRows& input : inputs) of_row.push_back(input[row].ref());
    use(LayerRow{of_row, weight_refs});
  }

  std::vector<HostRows> inputs;
  std::vector<Tensor> weights;
  std::vector<TensorRef> weight_refs;
};

class HostLayer final : public Layer {
 public:
  HostLayer(std::shared_ptr<const CustomLayer> layer, std::string name)
      : Layer(std::move(name)), layer_(std::move(layer)) {}

  std::string Describe() const override { return layer_->Describe(); }

  Arity arity() const override {
    return {1, Arity::kAny, layer_->needs_equal_lengths() ? 0 : Arity::kAny};
  }

  absl::StatusOr<FieldSpec> OutputSpec(
      absl::Span<const FieldSpec> inputs) const override {
    for (const FieldSpec& input : inputs) {
      if (!layer_->needs_equal_lengths() ||
          StepAxes(input) == StepAxes(inputs[0])) {
        continue;
      }
      return Invalid(inputs[0], " and ", input,
                     " cannot be equally long; override needs_equal_lengths");
    }
    SL_ASSIGN_OR_RETURN(const LayerShapes shapes, ShapesOf(inputs));
    SL_RETURN_IF_ERROR(ExpectSizes({{"width", shapes.width}}));
    SL_RETURN_IF_ERROR(CheckCustomWeights(shapes.weights));
    if (!shapes.steps_of) {
      return FieldSpec{.axes = {inputs[0].axes[0], shapes.width}};
    }
    if (*shapes.steps_of < 0 || *shapes.steps_of >= std::ssize(inputs)) {
      return Invalid(".steps_of must be from 0 to ", inputs.size() - 1,
                     ", but is ", *shapes.steps_of);
    }
    return WithWidth(inputs[*shapes.steps_of], shapes.width);
  }

  std::vector<WeightSpec> Weights(
      absl::Span<const FieldSpec> inputs) const override {
    const LayerShapes shapes = ShapesOf(inputs).value_or(LayerShapes());
    std::vector<WeightSpec> weights;
    weights.reserve(shapes.weights.size());
    for (const auto& [name, shape, mean, spread] : shapes.weights) {
      weights.push_back({.name = name,
                         .shape = shape,
                         .start = WeightSpec::Start::kAround,
                         .mean = mean,
                         .spread = spread});
    }
    return weights;
  }

  absl::StatusOr<Extents> OutputExtents(
      const ExtentsCall& call) const override {
    SL_ASSIGN_OR_RETURN(const LayerShapes shapes, ShapesOf(call.input_specs));
    if (!shapes.steps_of)
      return Extents::Vectors(call.row_weights, shapes.width);
    return call.inputs[*shapes.steps_of]->extents.WithWidth(shapes.width);
  }

  void Forward(const LayerCall& call) const override {
    *call.failure = RunForward(call);
  }

  void Backward(const LayerCall& call) const override {
    *call.failure = RunBackward(call);
  }

 private:
  absl::StatusOr<LayerShapes> ShapesOf(
      absl::Span<const FieldSpec> inputs) const {
    return Guard([&] { return layer_->Shapes(inputs); });
  }

  absl::Status Download(const LayerCall& call, HostOperands& host) const {
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      SL_ASSIGN_OR_RETURN(
          host.inputs.emplace_back(),
          DownloadRows(call.backend, call.input_specs[i],
                       call.inputs[i]->extents, call.inputs[i]->values));
    }
    const std::vector<WeightSpec> specs = Weights(call.input_specs);
    for (size_t i = 0; i < specs.size(); ++i) {
      const MutableTensorRef weight =
          host.weights.emplace_back(DType::kF32, specs[i].shape).ref();
      host.weight_refs.push_back(weight);
      SL_RETURN_IF_ERROR(call.backend.Download(
          call.weights[i].values,
          absl::MakeSpan(reinterpret_cast<float*>(weight.data),
                         weight.shape.elements())));
    }
    return absl::OkStatus();
  }

  absl::Status RunForward(const LayerCall& call) const {
    HostOperands host;
    SL_RETURN_IF_ERROR(Download(call, host));
    const Extents& out = call.output.extents;
    HostRows outputs = ZeroRowsLike(call.output_spec, out);
    SL_RETURN_IF_ERROR(ForEachRealRow(
        call.backend, call.row_weights, [&](int64_t /*part*/, int64_t row) {
          host.WithRow(row, [&](const LayerRow& values) {
            layer_->Forward(values, outputs[row].ref());
          });
        }));
    call.backend.UploadAll(Padded(outputs, out), call.output.values);
    return absl::OkStatus();
  }

  absl::Status RunBackward(const LayerCall& call) const {
    HostOperands host;
    SL_RETURN_IF_ERROR(Download(call, host));
    SL_ASSIGN_OR_RETURN(
        const HostRows doutputs,
        DownloadRows(call.backend, call.output_spec, call.output.extents,
                     call.output.gradient));
    std::vector<HostRows> dinputs;
    dinputs.reserve(call.inputs.size());
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      dinputs.push_back(
          ZeroRowsLike(call.input_specs[i], call.inputs[i]->extents));
    }
    // By weight, and then by part.
    std::vector<std::vector<float>> dweights;
    dweights.reserve(host.weights.size());
    for (const Tensor& weight : host.weights) {
      dweights.emplace_back(kHostParts * weight.shape().elements());
    }

    SL_RETURN_IF_ERROR(ForEachRealRow(
        call.backend, call.row_weights, [&](int64_t part, int64_t row) {
          std::vector<MutableTensorRef> inputs;
          inputs.reserve(dinputs.size());
          for (HostRows& input : dinputs) inputs.push_back(input[row].ref());
          std::vector<MutableTensorRef> weights;
          for (size_t i = 0; i < dweights.size(); ++i) {
            const Shape& shape = host.weights[i].shape();
            weights.push_back({.data = reinterpret_cast<std::byte*>(
                                   &dweights[i][part * shape.elements()]),
                               .shape = shape});
          }
          host.WithRow(row, [&](const LayerRow& values) {
            layer_->Backward(values, {doutputs[row].ref(), inputs, weights});
          });
        }));

    for (size_t i = 0; i < dinputs.size(); ++i) {
      const Operand& input = *call.inputs[i];
      if (!input.gradient) continue;
      SL_RETURN_IF_ERROR(AddOnDevice(
          call.backend, Padded(dinputs[i], input.extents), input.gradient));
    }
    for (size_t i = 0; i < dweights.size(); ++i) {
      std::vector<float>& sums = dweights[i];
      const size_t count = sums.size() / kHostParts;
      for (size_t at = count; at < sums.size(); ++at)
        sums[at % count] += sums[at];
      sums.resize(count);
      SL_RETURN_IF_ERROR(
          AddOnDevice(call.backend, sums, call.weights[i].gradient));
    }
    return absl::OkStatus();
  }

  std::shared_ptr<const CustomLayer> layer_;
};

}  // namespace
}  // namespace internal

LayerPtr MakeLayer(std::shared_ptr<const CustomLayer> layer,
                   const CustomLayerOptions& options) {
  if (!layer) return nullptr;
  return std::make_shared<internal::HostLayer>(std::move(layer), options.name);
}

}  // namespace shapeline::nn
