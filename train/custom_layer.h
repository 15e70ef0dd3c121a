// A layer of your own: a shape rule, a forward and a backward.
//
//   class Gain final : public nn::CustomLayer {
//    public:
//     std::string Describe() const override { return "Gain"; }
//     absl::StatusOr<nn::LayerShapes> Shapes(
//         absl::Span<const FieldSpec> inputs) const override {
//       const int64_t width = inputs[0].axes.back().max();
//       return nn::LayerShapes{.width = width, .weights = {{"gain", {width}}}};
//     }
//     void Forward(const nn::LayerRow& row,
//                  MutableTensorRef output) const override;
//     void Backward(const nn::LayerRow& row,
//                   const nn::LayerGradients& gradients) const override;
//   };
//
//   x = model.Apply(nn::MakeLayer(std::make_shared<Gain>()), x);
//
// testing/gradients.h checks the backward against the forward.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "shapeline/pipeline/spec.h"
#include "shapeline/pipeline/tensor.h"
#include "shapeline/train/layers.h"

namespace shapeline::nn {

struct CustomWeight {
  // It is saved under the layer's name, a dot, and this.
  std::string name = {};
  Shape shape = {};
  // Its numbers start as `mean`, plus a uniform draw from [-spread, spread).
  double mean = 0;
  double spread = 0;
};

// What a layer's shape rule gives.
struct LayerShapes {
  // The output has the steps, or the height and width, of this input. Without
  // one it is a vector.
  std::optional<int> steps_of = 0;
  // The output's last axis.
  int64_t width = 0;
  std::vector<CustomWeight> weights = {};
};

// One real row of a batch, without the axis of rows and without padding. Read
// it through typed views, as in `row.inputs[0].As<float, kAny, kAny>()`.
struct LayerRow {
  // f32, or i32 for ids.
  absl::Span<const TensorRef> inputs;
  // f32, in the order of LayerShapes::weights.
  absl::Span<const TensorRef> weights;
};

// Each has the shape of what it is the gradient of, and is f32.
struct LayerGradients {
  TensorRef output;
  // These start as zeros.
  absl::Span<const MutableTensorRef> inputs;
  // Add to these: they may hold the gradients of other rows.
  absl::Span<const MutableTensorRef> weights;
};

// It runs on the host's threads, so its methods must be safe to call at once.
// On a GPU its values are copied to the host and back, and the step waits for
// that. An exception becomes the error of the step.
class CustomLayer {
 public:
  virtual ~CustomLayer() = default;

  // Its kind and the options that affect results, as "Highway(units=8)". The
  // kind gives the default name, and a checkpoint is held to all of it.
  virtual std::string Describe() const = 0;

  // Checks the inputs of a Model::Apply, whose first axis counts rows.
  virtual absl::StatusOr<LayerShapes> Shapes(
      absl::Span<const FieldSpec> inputs) const = 0;

  // Whether all inputs must have the same true lengths, which the trainer then
  // checks for every record.
  virtual bool needs_equal_lengths() const { return true; }

  // `output` is f32, and starts as zeros.
  virtual void Forward(const LayerRow& row, MutableTensorRef output) const = 0;

  virtual void Backward(const LayerRow& row,
                        const LayerGradients& gradients) const = 0;
};

struct CustomLayerOptions {
  std::string name = {};
};

// Null if `layer` is.
LayerPtr MakeLayer(std::shared_ptr<const CustomLayer> layer,
                   const CustomLayerOptions& options = {});

}  // namespace shapeline::nn
