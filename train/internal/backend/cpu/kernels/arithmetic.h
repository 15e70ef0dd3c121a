// Loops over `count` adjacent numbers. Those named Backward add to `dx`.
#pragma once

#include <cstdint>

#include "shapeline/train/internal/backend/descriptors.h"

namespace shapeline::nn::internal::cpu {

// to += scale * from.
void AddScaled(int64_t count, float scale, const float* from, float* to);
// Adds each of the rows of [rows, width] to `sums`.
void AddRows(int64_t rows, int64_t width, const float* from, float* sums);
// to = a * b, or to += a * b.
void MultiplyEach(int64_t count, const float* a, const float* b, bool add,
                  float* to);

// to = max(to, from), or NaN if either is.
void MaxInto(int64_t count, const float* from, float* to);
// Moves each number of `dy` to `dx` where `x` equals `y`.
void MoveWhereEqual(int64_t count, const float* x, const float* y, float* dy,
                    float* dx);

// These take [positions, width].
void Activate(Activation activation, int64_t positions, int64_t width,
              const float* x, float* y);
void ActivateBackward(Activation activation, int64_t positions, int64_t width,
                      const float* x, const float* y, const float* dy,
                      float* dx);

// `y` may be `x`. Returns the logarithm of the sum of exp(x).
float Softmax(int64_t count, const float* x, float* y);
// Turns the gradient of `y` into `scale` times that of its softmax's input.
void SoftmaxBackward(int64_t count, float scale, const float* y, float* dy);

struct LayerNormArgs {
  int64_t width = 0;
  float epsilon = 0;
  const float* weight = nullptr;
};

void Normalize(const LayerNormArgs& layer, const float* x, const float* bias,
               float* y);
// Overwrites `dy`, and adds to `dweight`. `dx` may be null.
void NormalizeBackward(const LayerNormArgs& layer, const float* x, float* dy,
                       float* dweight, float* dx);

// `x` starts at index `first` of the line with this key.
void Drop(DropoutMask mask, uint64_t key, int64_t first, int64_t count,
          float* x);

float SumOfSquares(int64_t count, const float* x);

void AdamUpdate(const AdamStep& step, int64_t count, const float* gradient,
                float* mean, float* square, float* weights);
void SgdUpdate(const SgdStep& step, int64_t count, const float* gradient,
               float* velocity, float* weights);

}  // namespace shapeline::nn::internal::cpu
