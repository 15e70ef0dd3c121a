// A layer and two losses, written as a user would.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>

#include "shapeline/train/custom_layer.h"
#include "shapeline/train/custom_loss.h"

namespace shapeline::nn::fixtures {

inline absl::Span<const float> Flat(const TensorRef& tensor) {
  return absl::MakeSpan(reinterpret_cast<const float*>(tensor.data),
                        tensor.shape.elements());
}
inline absl::Span<float> Flat(const MutableTensorRef& tensor) {
  return absl::MakeSpan(reinterpret_cast<float*>(tensor.data),
                        tensor.shape.elements());
}

// torch.nn.PReLU, with a slope for each channel.
class PRelu : public CustomLayer {
 public:
  std::string Describe() const override { return "PRelu"; }

  absl::StatusOr<LayerShapes> Shapes(
      absl::Span<const FieldSpec> inputs) const override {
    if (inputs.size() != 1 || inputs[0].dtype != DType::kF32) {
      return absl::InvalidArgumentError("expected one f32 input");
    }
    const int64_t width = inputs[0].axes.back().max();
    return LayerShapes{.width = width, .weights = {{"weight", {width}, 0.25}}};
  }

  void Forward(const LayerRow& row, MutableTensorRef output) const override {
    const auto x = Flat(row.inputs[0]);
    const auto slopes = row.weights[0].As<float, kAny>();
    for (int64_t i = 0; i < std::ssize(x); ++i) {
      Flat(output)[i] = x[i] * (x[i] > 0 ? 1 : slopes(i % slopes.size()));
    }
  }

  void Backward(const LayerRow& row,
                const LayerGradients& gradients) const override {
    const auto x = Flat(row.inputs[0]);
    const auto dy = Flat(gradients.output);
    const auto slopes = row.weights[0].As<float, kAny>();
    for (int64_t i = 0; i < std::ssize(x); ++i) {
      const int64_t channel = i % slopes.size();
      Flat(gradients.inputs[0])[i] = dy[i] * (x[i] > 0 ? 1 : slopes(channel));
      Flat(gradients.weights[0])[channel] += dy[i] * std::min(x[i], 0.0F);
    }
  }
};

// Summed over a position's channels.
class Huber : public CustomLoss {
 public:
  std::string Describe() const override { return "Huber"; }

  absl::Status Check(const FieldSpec& output,
                     const FieldSpec& target) const override {
    if (output.axes.back().max() == target.axes.back().max())
      return absl::OkStatus();
    return absl::InvalidArgumentError("the widths differ");
  }

  double Forward(TensorRef output, TensorRef target) const override {
    const auto ours = output.As<float, kAny>();
    double sum = 0;
    for (int64_t i = 0; i < ours.size(); ++i) {
      const double error = std::abs(ours(i) - target.As<float, kAny>()(i));
      sum += error < 1 ? error * error / 2 : error - 0.5;
    }
    return sum;
  }

  void Backward(TensorRef output, TensorRef target,
                MutableTensorRef gradient) const override {
    for (int64_t i = 0; i < output.shape[0]; ++i) {
      Flat(gradient)[i] =
          std::clamp(Flat(output)[i] - Flat(target)[i], -1.0F, 1.0F);
    }
  }
};

// Between whole rows.
class CosineDistance final : public CustomLoss {
 public:
  std::string Describe() const override { return "CosineDistance"; }
  absl::Status Check(const FieldSpec& /*output*/,
                     const FieldSpec& /*target*/) const override {
    return absl::OkStatus();
  }
  bool per_row() const override { return true; }

  double Forward(TensorRef a, TensorRef b) const override {
    return 1 - Dot(a, b) / std::sqrt(Dot(a, a) * Dot(b, b));
  }

  void Backward(TensorRef a, TensorRef b,
                MutableTensorRef gradient) const override {
    const double along = Dot(a, b) / Dot(a, a);
    const double norms = std::sqrt(Dot(a, a) * Dot(b, b));
    std::ranges::transform(Flat(a), Flat(b), Flat(gradient).begin(),
                           [&](float x, float y) {
                             return static_cast<float>((along * x - y) / norms);
                           });
  }

 private:
  static double Dot(const TensorRef& a, const TensorRef& b) {
    return std::inner_product(Flat(a).begin(), Flat(a).end(), Flat(b).begin(),
                              0.0);
  }
};

}  // namespace shapeline::nn::fixtures
