#include "shapeline/train/internal/backend/cpu/kernels/arithmetic.h"

#include <cmath>
#include <numbers>
#include <unsupported/Eigen/SpecialFunctions>

#include "shapeline/train/internal/backend/cpu/kernels/vectors.h"

namespace shapeline::nn::internal::cpu {
namespace {

constexpr float kRootHalf = std::numbers::sqrt2_v<float> / 2;
// Of the normal distribution, at 0.
constexpr float kPeakDensity = std::numbers::inv_sqrtpi_v<float> * kRootHalf;

struct Moments {
  float mean;
  float inverse_deviation;
};

Moments MomentsOf(const ConstVector& x, float epsilon) {
  const float mean = x.mean();
  return {mean, 1 / std::sqrt((x - mean).square().mean() + epsilon)};
}

}  // namespace

void AddScaled(int64_t count, float scale, const float* from, float* to) {
  for (int64_t i = 0; i < count; ++i) to[i] += scale * from[i];
}

void AddRows(int64_t rows, int64_t width, const float* __restrict from,
             float* __restrict sums) {
  if (width == 1) {
    sums[0] += ConstVector(from, rows).sum();
    return;
  }
  for (int64_t row = 0; row < rows; ++row, from += width) {
    for (int64_t i = 0; i < width; ++i) sums[i] += from[i];
  }
}

void MultiplyEach(int64_t count, const float* a, const float* b, bool add,
                  float* to) {
  for (int64_t i = 0; i < count; ++i) to[i] = a[i] * b[i] + (add ? to[i] : 0);
}

void MaxInto(int64_t count, const float* __restrict from,
             float* __restrict to) {
  for (int64_t i = 0; i < count; ++i) {
    const float larger = from[i] > to[i] ? from[i] : to[i];
    to[i] = std::isnan(from[i]) ? from[i] : larger;
  }
}

void MoveWhereEqual(int64_t count, const float* __restrict x,
                    const float* __restrict y, float* __restrict dy,
                    float* __restrict dx) {
  for (int64_t i = 0; i < count; ++i) {
    const float moved = dy[i] * (x[i] == y[i] ? 1.0F : 0.0F);
    dx[i] += moved;
    dy[i] -= moved;
  }
}

void Activate(Activation activation, int64_t positions, int64_t width,
              const float* x, float* y) {
  const ConstVector in(x, positions * width);
  Vector out(y, positions * width);
  switch (activation.kind) {
    case Activation::Kind::kLeakyRelu:
      // Written so that a NaN passes, and is noticed in the loss.
      for (int64_t i = 0; i < positions * width; ++i) {
        y[i] = x[i] < 0 ? activation.slope * x[i] + 0.0F : x[i];
      }
      break;
    case Activation::Kind::kSigmoid:
      out = in.logistic();
      break;
    case Activation::Kind::kTanh:
      out = in.tanh();
      break;
    case Activation::Kind::kGelu:
      out = 0.5F * in * (1 + (in * kRootHalf).erf());
      break;
    case Activation::Kind::kSoftmax:
      for (int64_t i = 0; i < positions * width; i += width) {
        Softmax(width, x + i, y + i);
      }
      break;
  }
}

void ActivateBackward(Activation activation, int64_t positions, int64_t width,
                      const float* x, const float* y, const float* dy,
                      float* dx) {
  const int64_t count = positions * width;
  const ConstVector in(x, count);
  const ConstVector out(y, count);
  const ConstVector dout(dy, count);
  Vector din(dx, count);
  switch (activation.kind) {
    case Activation::Kind::kLeakyRelu:
      for (int64_t i = 0; i < count; ++i) {
        dx[i] += dy[i] * (x[i] > 0 ? 1 : activation.slope);
      }
      break;
    case Activation::Kind::kSigmoid:
      din += dout * out * (1 - out);
      break;
    case Activation::Kind::kTanh:
      din += dout * (1 - out.square());
      break;
    case Activation::Kind::kGelu:
      din += dout * (0.5F * (1 + (in * kRootHalf).erf()) +
                     kPeakDensity * in * (-0.5F * in.square()).exp());
      break;
    case Activation::Kind::kSoftmax:
      for (int64_t i = 0; i < count; i += width) {
        const ConstVector p(y + i, width);
        const ConstVector dp(dy + i, width);
        Vector(dx + i, width) += p * (dp - (p * dp).sum());
      }
      break;
  }
}

float Softmax(int64_t count, const float* x, float* y) {
  const ConstVector in(x, count);
  Vector out(y, count);
  const float largest = in.maxCoeff();
  out = (in - largest).exp();
  const float sum = out.sum();
  out *= 1 / sum;
  return largest + std::log(sum);
}

void SoftmaxBackward(int64_t count, float scale, const float* y, float* dy) {
  const ConstVector p(y, count);
  Vector dp(dy, count);
  dp = scale * p * (dp - (p * dp).sum());
}

void Normalize(const LayerNormArgs& layer, const float* x, const float* bias,
               float* y) {
  const ConstVector in(x, layer.width);
  const auto [mean, inverse_deviation] = MomentsOf(in, layer.epsilon);
  Vector(y, layer.width) =
      (in - mean) * inverse_deviation * ConstVector(layer.weight, layer.width) +
      ConstVector(bias, layer.width);
}

void NormalizeBackward(const LayerNormArgs& layer, const float* x, float* dy,
                       float* dweight, float* dx) {
  const ConstVector in(x, layer.width);
  const auto [mean, inverse_deviation] = MomentsOf(in, layer.epsilon);
  const auto normal = (in - mean) * inverse_deviation;
  Vector dout(dy, layer.width);
  Vector(dweight, layer.width) += dout * normal;
  if (dx == nullptr) return;
  dout *= ConstVector(layer.weight, layer.width);
  Vector(dx, layer.width) +=
      (dout - dout.mean() - normal * (dout * normal).mean()) *
      inverse_deviation;
}

void Drop(DropoutMask mask, uint64_t key, int64_t first, int64_t count,
          float* x) {
  for (int64_t i = 0; i < count; ++i) {
    x[i] *= mask.Factor(
        key, static_cast<uint32_t>(first) + static_cast<uint32_t>(i));
  }
}

float SumOfSquares(int64_t count, const float* x) {
  return ConstVector(x, count).square().sum();
}

void AdamUpdate(const AdamStep& step, int64_t count, const float* gradient,
                float* mean, float* square, float* weights) {
  const auto g = ConstVector(gradient, count) * *step.gradient_scale.address();
  Vector m(mean, count);
  Vector v(square, count);
  Vector w(weights, count);
  m += static_cast<float>(1 - step.beta1) * (g - m);
  v += static_cast<float>(1 - step.beta2) * (g.square() - v);
  w = w * step.weight_scale -
      step.step_size * m / (v.sqrt() * step.root_scale + step.epsilon);
}

void SgdUpdate(const SgdStep& step, int64_t count, const float* gradient,
               float* velocity, float* weights) {
  Vector w(weights, count);
  const auto g = ConstVector(gradient, count) * *step.gradient_scale.address() +
                 w * step.weight_decay;
  if (velocity == nullptr) {
    w -= step.rate * g;
    return;
  }
  Vector v(velocity, count);
  v = step.momentum * v + g;
  if (step.nesterov) {
    w -= step.rate * (g + step.momentum * v);
  } else {
    w -= step.rate * v;
  }
}

}  // namespace shapeline::nn::internal::cpu
