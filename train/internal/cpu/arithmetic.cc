// Keep containers and other out-of-line templates of the standard library out
// of this file: the linker could give its copies to code on an older processor.
#include "shapeline/train/internal/cpu/arithmetic.h"

#include <Eigen/Core>
#include <cmath>

namespace shapeline::nn::internal::cpu {
namespace {

using RowMajor =
    Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Stride = Eigen::OuterStride<>;
using Matrix = Eigen::Map<RowMajor, Eigen::Unaligned, Stride>;
using ConstMatrix = Eigen::Map<const RowMajor, Eigen::Unaligned, Stride>;
using Vector = Eigen::Map<Eigen::ArrayXf>;
using ConstVector = Eigen::Map<const Eigen::ArrayXf>;

}  // namespace

void Multiply(const Product& product, const Strides& strides, const float* a,
              const float* b, float* c) {
  const auto [rows, columns, depth, transpose_a, transpose_b, add] = product;
  Matrix out(c, rows, columns, Stride(strides.c));
  if (!add) out.setZero();
  if (transpose_a) {
    out.noalias() +=
        ConstMatrix(a, depth, rows, Stride(strides.a)).transpose() *
        ConstMatrix(b, depth, columns, Stride(strides.b));
  } else if (transpose_b) {
    out.noalias() +=
        ConstMatrix(a, rows, depth, Stride(strides.a)) *
        ConstMatrix(b, columns, depth, Stride(strides.b)).transpose();
  } else {
    out.noalias() += ConstMatrix(a, rows, depth, Stride(strides.a)) *
                     ConstMatrix(b, depth, columns, Stride(strides.b));
  }
}

void AddScaled(int64_t count, float scale, const float* from, float* to) {
  Vector(to, count) += scale * ConstVector(from, count);
}

void GruCellForward(int64_t units, const GruCell& cell, const float* input_bias,
                    const float* recurrent_bias, float* state) {
  Vector gates(cell.gates, 3 * units);
  Vector recurrent(cell.recurrent, 3 * units);
  gates += ConstVector(input_bias, 3 * units);
  recurrent += ConstVector(recurrent_bias, 3 * units);

  gates.head(2 * units) = (gates + recurrent).head(2 * units).logistic();
  const auto reset = gates.head(units);
  const auto update = gates.segment(units, units);
  auto candidate = gates.tail(units);
  candidate = (candidate + reset * recurrent.tail(units)).tanh();
  Vector(state, units) =
      candidate + update * (ConstVector(cell.previous, units) - candidate);
}

void GruCellBackward(int64_t units, const GruCell& cell, float* dstate) {
  Vector gates(cell.gates, 3 * units);
  Vector recurrent(cell.recurrent, 3 * units);
  Vector dh(dstate, units);
  const auto reset = gates.head(units);
  const auto update = gates.segment(units, units);
  auto candidate = gates.tail(units);

  // In place: each line overwrites only what no later line reads.
  recurrent.segment(units, units) =
      dh * (ConstVector(cell.previous, units) - candidate) * update *
      (1 - update);
  candidate = dh * (1 - update) * (1 - candidate.square());
  recurrent.head(units) =
      candidate * recurrent.tail(units) * reset * (1 - reset);
  recurrent.tail(units) = candidate * reset;
  dh *= update;
  gates.head(2 * units) = recurrent.head(2 * units);
}

float SoftmaxLoss(int64_t classes, const float* logits, int32_t id, float scale,
                  float* gradient) {
  const ConstVector x(logits, classes);
  const float largest = x.maxCoeff();
  const float sum = (x - largest).exp().sum();
  if (gradient != nullptr) {
    Vector(gradient, classes) += (scale / sum) * (x - largest).exp();
    gradient[id] -= scale;
  }
  return std::log(sum) + (largest - logits[id]);
}

double EuclideanNorm(int64_t count, const float* x) {
  return std::sqrt(ConstVector(x, count).cast<double>().square().sum());
}

void AdamUpdate(const AdamStep& step, int64_t count, const float* gradient,
                float* mean, float* square, float* weights) {
  const auto g = ConstVector(gradient, count) * step.gradient_scale;
  Vector m(mean, count);
  Vector v(square, count);
  m += static_cast<float>(1 - step.beta1) * (g - m);
  v += static_cast<float>(1 - step.beta2) * (g.square() - v);
  Vector(weights, count) -=
      step.step_size * m / (v.sqrt() * step.root_scale + step.epsilon);
}

}  // namespace shapeline::nn::internal::cpu
