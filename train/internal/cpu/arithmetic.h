// The CPU back end's inner loops, each for one thread. Their source file is the
// only one that includes Eigen and the only one built for a newer processor, so
// nothing here may run before MakeCpuBackend has checked for that.
#pragma once

#include <cstdint>

#include "shapeline/train/internal/descriptors.h"

namespace shapeline::nn::internal::cpu {

// The distances between the stored rows of a product's three matrices.
struct Strides {
  int64_t a = 0;
  int64_t b = 0;
  int64_t c = 0;
};

// Requires that `a` and `b` are not both transposed.
void Multiply(const Product& product, const Strides& strides, const float* a,
              const float* b, float* c);

// to += scale * from.
void AddScaled(int64_t count, float scale, const float* from, float* to);

// One step of one row of a GRU.
struct GruCell {
  // [3 * units]. Forward takes W x, and leaves the three gates. Backward leaves
  // the gradient of W x.
  float* gates = nullptr;
  // [3 * units]. Forward takes R h. Backward leaves its gradient.
  float* recurrent = nullptr;
  // [units]. The state before the step.
  const float* previous = nullptr;
};

void GruCellForward(int64_t units, const GruCell& cell, const float* input_bias,
                    const float* recurrent_bias, float* state);

// Turns the state's gradient into the part of the previous state's that does
// not pass through R.
void GruCellBackward(int64_t units, const GruCell& cell, float* dstate);

// Returns -log(softmax(logits)[id]). Adds `scale` times its gradient, unless
// `gradient` is null.
float SoftmaxLoss(int64_t classes, const float* logits, int32_t id, float scale,
                  float* gradient);

double EuclideanNorm(int64_t count, const float* x);

void AdamUpdate(const AdamStep& step, int64_t count, const float* gradient,
                float* mean, float* square, float* weights);

}  // namespace shapeline::nn::internal::cpu
