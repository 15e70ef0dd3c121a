#include "shapeline/train/internal/backend/cpu/kernels/losses.h"

#include <cmath>

#include "shapeline/train/internal/backend/cpu/kernels/arithmetic.h"
#include "shapeline/train/internal/backend/cpu/kernels/vectors.h"

namespace shapeline::nn::internal::cpu {
namespace {

// The logarithm of 0. Infinity would give NaN in differences.
constexpr float kNever = -1e30F;
// A path moves on by at most two states, so lines of states have this margin.
constexpr int64_t kMargin = 2;

// Returns the logarithm of the sum of exp(logits), and adds `scale` times their
// softmax to the gradient.
float AddSoftmax(int64_t classes, const float* logits, float scale,
                 float* gradient) {
  const ConstVector x(logits, classes);
  const float largest = x.maxCoeff();
  const float sum = (x - largest).exp().sum();
  if (gradient != nullptr) {
    Vector(gradient, classes) += (scale / sum) * (x - largest).exp();
  }
  return largest + std::log(sum);
}

// States are the labels with a blank before, between and after them.
int64_t StatesFor(int64_t labels) { return 2 * labels + 1; }
int64_t LineFor(int64_t labels) { return StatesFor(labels) + 2 * kMargin; }

int32_t ClassOf(const CtcRow& row, int64_t state) {
  return state % 2 == 0 ? row.blank : row.labels[state / 2];
}

// Sums, in logarithms, the paths into each state from `direction` -1 or 1.
// `skips` is 0 where a path may skip a blank, and kNever elsewhere.
void SumPaths(int64_t states, const float* from, int64_t direction,
              const float* skips, float* to) {
  const ConstVector stay(from, states);
  const ConstVector next(from + direction, states);
  const auto skip =
      ConstVector(from + 2 * direction, states) + ConstVector(skips, states);
  Vector sum(to, states);
  sum = stay.max(next).max(skip);
  sum += ((stay - sum).exp() + (next - sum).exp() + (skip - sum).exp()).log();
}

// Adds a frame's logits. To keep precision in long rows it then takes off the
// largest sum, which it returns.
float Emit(const CtcRow& row, int64_t frame, float* line) {
  const int64_t states = StatesFor(row.count);
  const float* const logits = row.logits + frame * row.classes;
  for (int64_t state = 0; state < states; ++state) {
    line[state] += logits[ClassOf(row, state)];
  }
  Vector sums(line, states);
  const float largest = sums.maxCoeff();
  sums -= largest;
  return largest;
}

}  // namespace

int64_t IndexOfLargest(int64_t count, const float* x) {
  const float largest = ConstVector(x, count).maxCoeff();
  int64_t index = 0;
  while (index + 1 < count && x[index] != largest) ++index;
  return index;
}

float SoftmaxLoss(int64_t classes, const float* logits, int32_t id, float scale,
                  float* gradient) {
  if (gradient != nullptr) gradient[id] -= scale;
  return AddSoftmax(classes, logits, scale, gradient) - logits[id];
}

float SoftmaxLoss(int64_t classes, const float* logits, const float* target,
                  float scale, float* gradient) {
  const ConstVector weights(target, classes);
  if (gradient != nullptr) Vector(gradient, classes) -= scale * weights;
  const float total =
      AddSoftmax(classes, logits, scale * weights.sum(), gradient);
  return (weights * (total - ConstVector(logits, classes))).sum();
}

float SigmoidLoss(int64_t count, const float* logits, const float* target,
                  float positive_weight, float scale, float* gradient) {
  const ConstVector x(logits, count);
  const ConstVector wanted(target, count);
  const auto positive = positive_weight * wanted;
  const auto negative = 1 - wanted;
  if (gradient != nullptr) {
    Vector(gradient, count) +=
        scale * ((positive + negative) * x.logistic() - positive);
  }
  return ((positive + negative) * (-x.abs()).exp().log1p() +
          negative * x.max(0) - positive * x.min(0))
      .sum();
}

Errors SumErrors(int64_t count, const float* output, const float* target,
                 bool squared, float scale, float* gradient) {
  const auto error = ConstVector(output, count) - ConstVector(target, count);
  if (gradient != nullptr && squared) {
    Vector(gradient, count) += 2 * scale * error;
  } else if (gradient != nullptr) {
    for (int64_t i = 0; i < count; ++i) {
      gradient[i] += (output[i] > target[i] ? scale : 0) -
                     (output[i] < target[i] ? scale : 0);
    }
  }
  return {error.square().sum(), error.abs().sum()};
}

// A line for each frame and one before them, the skips, and two to go back.
int64_t CtcRowScratch(int64_t frames, int64_t labels) {
  return (frames + 4) * LineFor(labels);
}

double CtcLoss(const CtcRow& row, float* scratch, float scale,
               float* gradient) {
  const int64_t states = StatesFor(row.count);
  Vector(scratch, CtcRowScratch(row.frames, row.count)).setConstant(kNever);
  const auto line = [&](int64_t index) {
    return scratch + index * LineFor(row.count) + kMargin;
  };
  float* const skips = line(row.frames + 1);
  for (int64_t label = 1; label < row.count; ++label) {
    if (row.labels[label] != row.labels[label - 1]) skips[2 * label + 1] = 0;
  }

  double loss = 0;
  line(0)[0] = 0;
  for (int64_t frame = 0; frame < row.frames; ++frame) {
    SumPaths(states, line(frame), -1, skips, line(frame + 1));
    const int64_t offset = frame * row.classes;
    loss += AddSoftmax(row.classes, row.logits + offset, scale,
                       gradient != nullptr ? gradient + offset : nullptr) -
            Emit(row, frame, line(frame + 1));
  }
  // A path ends in the last label or the blank after it.
  loss -= AddSoftmax(2, line(row.frames) + states - 2, 0, nullptr);
  if (gradient == nullptr) return loss;

  float* later = line(row.frames + 2);
  float* current = line(row.frames + 3);
  later[states - 1] = 0;
  for (int64_t frame = row.frames - 1; frame >= 0; --frame) {
    SumPaths(states, later, 1, skips + 2, current);
    float* const probabilities = line(frame + 1);
    AddScaled(states, 1, current, probabilities);
    Softmax(states, probabilities, probabilities);
    for (int64_t state = 0; state < states; ++state) {
      gradient[frame * row.classes + ClassOf(row, state)] -=
          scale * probabilities[state];
    }
    Emit(row, frame, current);
    float* const spare = later;
    later = current;
    current = spare;
  }
  return loss;
}

}  // namespace shapeline::nn::internal::cpu
