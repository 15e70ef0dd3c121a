// The constants of element-wise work, which all back ends must read alike. GPU
// kernels include this file, so it uses neither Abseil nor containers.
#pragma once

#include <cstdint>

#include "shapeline/base/hash.h"
#include "shapeline/train/internal/backend/device_ptr.h"

namespace shapeline::nn::internal {

struct Activation {
  enum class Kind : uint8_t { kLeakyRelu, kSigmoid, kTanh, kGelu, kSoftmax };

  Kind kind = Kind::kLeakyRelu;
  float slope = 0;
};

// Which numbers dropout zeroes. That follows from the seed and from a number's
// row in the whole batch, position and channel, so not from padding, splitting
// or the back end.
struct DropoutMask {
  float rate = 0;
  uint64_t seed = 0;
  int64_t first_row = 0;

  // A line is a whole sequence, with `line` 0, or one step of an image.
  constexpr uint64_t KeyOf(int64_t row, int64_t line) const {
    using shapeline::internal::Scramble;
    return Scramble(Scramble(seed + first_row + row) + line);
  }

  // What multiplies the number at `index` in a line.
  constexpr float Factor(uint64_t key, uint32_t index) const {
    // Rounds of multiplying and folding, which vector units do well.
    uint32_t bits = (static_cast<uint32_t>(key) + index) * 0x9e3779b9U;
    bits ^= (bits >> 16) ^ static_cast<uint32_t>(key >> 32);
    bits *= 0x85ebca6bU;
    bits = (bits ^ (bits >> 13)) * 0xc2b2ae35U;
    return (bits >> 1) < static_cast<uint32_t>(rate * 0x1p31) ? 0
                                                              : 1 / (1 - rate);
  }

  // For the output of one layer of a stack.
  constexpr DropoutMask After(int64_t layer) const {
    return {rate, shapeline::internal::Scramble(seed + layer + 1), first_row};
  }
};

// How much each number of a loss's output counts. A stride is 0 along an axis
// that the mask lacks.
struct LossMask {
  ConstFloats values = {};  // Null if all count as 1.
  int64_t row_stride = 0;
  int64_t step_stride = 0;
  int64_t column_stride = 0;
  int64_t channel_stride = 0;

  // It follows the pointer, so only the side that holds the values may call it.
  constexpr float At(int64_t row, int64_t step = 0, int64_t column = 0,
                     int64_t channel = 0) const {
    if (!values) return 1;
    return values.address()[row * row_stride + step * step_stride +
                            column * column_stride + channel * channel_stride];
  }
};

// Cross-entropy is the sum over classes of Wanted(...) * -log(softmax).
struct CrossEntropyFormula {
  bool target_is_ids = false;
  bool ignores = false;
  int32_t ignored_id = 0;
  float smoothing = 0;
  ConstFloats class_weights = {};  // Null if all are 1.

  constexpr bool reweights() const { return smoothing > 0 || class_weights; }
  // `target` is the probability that the target gives to the class `id`.
  constexpr float Wanted(int64_t id, int64_t classes, float target) const {
    return ((1 - smoothing) * target +
            smoothing / static_cast<float>(classes)) *
           (class_weights ? class_weights.address()[id] : 1);
  }
};

// The loss is the sum over numbers of
//
//   (1 - target) * softplus(logit) + positive_weight * target *
//   softplus(-logit)
struct BinaryCrossEntropyFormula {
  bool target_is_ids = false;
  float positive_weight = 1;
};

struct Clipping {
  float clip = 0;  // 0 for never.
  ConstFloats norm = {};
  ConstFloats losses = {};
  int64_t loss_count = 0;
  int64_t loss_pitch = 1;
};

// What a gradient is scaled by: NaN unless its norm and the losses are finite.
// It follows the pointers, so only a back end may call it.
constexpr float ScaleOf(const Clipping& clipping) {
  const float norm = *clipping.norm.address();
  float fault = 0 * norm;  // Stays 0 if all are finite.
  for (int64_t i = 0; i < clipping.loss_count; ++i) {
    fault *= clipping.losses.address()[i * clipping.loss_pitch];
  }
  return fault +
         (clipping.clip > 0 && norm > clipping.clip ? clipping.clip / norm : 1);
}

// With g for gradient * gradient_scale[0], and unless that scale is NaN:
//
//   mean = beta1 * mean + (1 - beta1) * g
//   square = beta2 * square + (1 - beta2) * g * g
//   weight = weight * weight_scale
//            - step_size * mean / (sqrt(square) * root_scale + epsilon)
struct AdamStep {
  ConstFloats gradient_scale = {};
  float weight_scale = 1;
  double beta1 = 0;
  double beta2 = 0;
  float step_size = 0;
  float root_scale = 0;
  float epsilon = 0;
};

// With g for gradient * gradient_scale[0] + weight * weight_decay, and unless
// that scale is NaN:
//
//   velocity = momentum * velocity + g
//   weight -= rate * (nesterov ? g + momentum * velocity : velocity)
struct SgdStep {
  ConstFloats gradient_scale = {};
  float weight_decay = 0;
  float momentum = 0;
  bool nesterov = false;
  float rate = 0;
};

}  // namespace shapeline::nn::internal
