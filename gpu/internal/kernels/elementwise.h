// Kernels with an index for each number of a value or a weight.
#pragma once

#include <cmath>

#include "shapeline/gpu/internal/kernels/indexing.h"
#include "shapeline/train/internal/backend/formulas.h"

namespace shapeline::nn::internal::cuda {

SL_KERNEL inline float NormalBelow(float x) {
  return 0.5F * (1 + std::erf(x * 0.70710678F));
}

// For all kinds but softmax.
struct Activate {
  Activation activation;
  Positions positions;
  In x;
  Out y;

  SL_KERNEL float Of(float in) const {
    switch (activation.kind) {
      case Activation::Kind::kSigmoid:
        return 1 / (1 + std::exp(-in));
      case Activation::Kind::kTanh:
        return std::tanh(in);
      case Activation::Kind::kGelu:
        return in * NormalBelow(in);
      default:  // Written so that a NaN passes, and is noticed in the loss.
        return in < 0 ? activation.slope * in + 0.0F : in;
    }
  }
  SL_KERNEL void operator()(int64_t i) const {
    y[i] = !positions.lengths || positions.IsReal(positions.Number(i))
               ? Of(x[i])
               : 0;
  }
};

// It needs no lengths, since the padding of `dy` is zero.
struct ActivateBackward {
  Activation activation;
  In x;
  In y;
  In dy;
  Out dx;

  SL_KERNEL float Slope(int64_t i) const {
    switch (activation.kind) {
      case Activation::Kind::kSigmoid:
        return y[i] * (1 - y[i]);
      case Activation::Kind::kTanh:
        return 1 - y[i] * y[i];
      case Activation::Kind::kGelu:
        return NormalBelow(x[i]) +
               0.39894228F * x[i] * std::exp(-0.5F * x[i] * x[i]);
      default:
        return x[i] > 0 ? 1 : activation.slope;
    }
  }
  SL_KERNEL void operator()(int64_t i) const { dx[i] += dy[i] * Slope(i); }
};

struct Drop {
  DropoutMask mask;
  Positions positions;
  bool image;
  Out x;

  SL_KERNEL void operator()(int64_t i) const {
    const Coordinates at = positions.Number(i);
    if (!positions.IsReal(at)) return;
    const int64_t index =
        (image ? at.column : at.step) * positions.width + at.channel;
    x[i] *= mask.Factor(mask.KeyOf(at.row, image ? at.step : 0),
                        static_cast<uint32_t>(index));
  }
};

// Over the numbers of `out`.
struct MultiplyEach {
  Grid a_grid;
  In a;
  Grid b_grid;
  In b;
  Positions out;
  Out to;
  bool add;

  SL_KERNEL void operator()(int64_t i) const {
    const Coordinates at = out.Number(i);
    const float product = out.IsReal(at) ? a[a_grid(at)] * b[b_grid(at)] : 0;
    to[i] = add ? to[i] + product : product;
  }
};

// Over the numbers of the means.
struct AverageSteps {
  Positions in;
  In x;
  Out y;

  SL_KERNEL void operator()(int64_t i) const {
    const int64_t row = i / in.width;
    const int64_t length = in.Length(row);
    float sum = 0;
    for (int64_t step = 0; step < length; ++step)
      sum += x[in({row, step, 0, i % in.width})];
    y[i] = length > 0 ? sum / static_cast<float>(length) : 0;
  }
};

// Over the numbers of `dx`.
struct AverageStepsBackward {
  Positions in;
  In dy;
  Out dx;

  SL_KERNEL void operator()(int64_t i) const {
    const Coordinates at = in.Number(i);
    if (!in.IsReal(at)) return;
    dx[i] += dy[at.row * in.width + at.channel] /
             static_cast<float>(in.Length(at.row));
  }
};

// Over the numbers of `y`.
struct RepeatSteps {
  Positions out;
  In x;
  Out y;

  SL_KERNEL void operator()(int64_t i) const {
    const Coordinates at = out.Number(i);
    y[i] = out.IsReal(at) ? x[at.row * out.width + at.channel] : 0;
  }
};

// Over the numbers of `dx`.
struct RepeatStepsBackward {
  Positions out;
  In dy;
  Out dx;

  SL_KERNEL void operator()(int64_t i) const {
    const int64_t row = i / out.width;
    for (int64_t step = 0; step < out.Length(row); ++step)
      dx[i] += dy[out({row, step, 0, i % out.width})];
  }
};

// Over one index.
struct ComputeGradientScale {
  Clipping clipping;
  Out result;

  SL_KERNEL void operator()(int64_t /*i*/) const {
    result[0] = ScaleOf(clipping);
  }
};

struct AdamUpdate {
  AdamStep step;
  In gradient;
  Out mean;
  Out square;
  Out weights;

  SL_KERNEL void operator()(int64_t i) const {
    const float scale = *step.gradient_scale.address();
    if (std::isnan(scale)) return;
    const float g = gradient[i] * scale;
    const float m = mean[i] +=
        static_cast<float>(1 - step.beta1) * (g - mean[i]);
    const float v = square[i] +=
        static_cast<float>(1 - step.beta2) * (g * g - square[i]);
    weights[i] =
        weights[i] * step.weight_scale -
        step.step_size * m / (std::sqrt(v) * step.root_scale + step.epsilon);
  }
};

struct SgdUpdate {
  SgdStep step;
  In gradient;
  Out velocity;
  Out weights;

  SL_KERNEL void operator()(int64_t i) const {
    const float scale = *step.gradient_scale.address();
    if (std::isnan(scale)) return;
    float g = gradient[i] * scale + weights[i] * step.weight_decay;
    if (velocity) {
      const float v = velocity[i] = step.momentum * velocity[i] + g;
      g = step.nesterov ? g + step.momentum * v : v;
    }
    weights[i] -= step.rate * g;
  }
};

}  // namespace shapeline::nn::internal::cuda
