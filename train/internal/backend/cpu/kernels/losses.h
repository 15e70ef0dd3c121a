// Each of these adds `scale` times its loss's gradient to `gradient`, unless
// that is null.
#pragma once

#include <cstdint>

namespace shapeline::nn::internal::cpu {

// The first of the largest.
int64_t IndexOfLargest(int64_t count, const float* x);

// Returns -log(softmax(logits)[id]).
float SoftmaxLoss(int64_t classes, const float* logits, int32_t id, float scale,
                  float* gradient);
// Returns the sum of that over the classes, by their weights in `target`.
float SoftmaxLoss(int64_t classes, const float* logits, const float* target,
                  float scale, float* gradient);

// Returns the sum that BinaryCrossEntropyFormula describes.
float SigmoidLoss(int64_t count, const float* logits, const float* target,
                  float positive_weight, float scale, float* gradient);

struct Errors {
  float squared = 0;
  float absolute = 0;
};

// The loss is the first sum if `squared`, and else the second.
Errors SumErrors(int64_t count, const float* output, const float* target,
                 bool squared, float scale, float* gradient);

struct CtcRow {
  int64_t frames = 0;
  int64_t classes = 0;
  const float* logits = nullptr;
  int64_t count = 0;
  const int32_t* labels = nullptr;
  int32_t blank = 0;
};

// In floats.
int64_t CtcRowScratch(int64_t frames, int64_t labels);

// Returns -log of the probability of the labels, which must fit the frames.
double CtcLoss(const CtcRow& row, float* scratch, float scale, float* gradient);

}  // namespace shapeline::nn::internal::cpu
