// Kernels with an index for each position, which loops over its channels.
#pragma once

#include <cmath>

#include "shapeline/gpu/internal/kernels/indexing.h"

namespace shapeline::nn::internal::cuda {

// The first of the largest among `count` numbers from `first` on.
SL_KERNEL inline int64_t IndexOfLargest(In x, int64_t first, int64_t count) {
  int64_t index = 0;
  float largest = x[first];
  for (int64_t i = 1; i < count; ++i) {
    if (x[first + i] > largest) largest = x[first + (index = i)];
  }
  return index;
}

// Sets `seen` numbers from `first` on to the softmax of `scale` times theirs in
// `x`, which may be `y`, and the rest of `count` to zero.
template <typename Source>
SL_KERNEL void Softmax(Source x, Out y, int64_t first, int64_t seen,
                       int64_t count, float scale) {
  float largest = -INFINITY;
  for (int64_t i = first; i < first + seen; ++i)
    largest = std::fmax(largest, x[i]);
  float sum = 0;
  for (int64_t i = first; i < first + seen; ++i)
    sum += y[i] = std::exp((x[i] - largest) * scale);
  for (int64_t i = 0; i < count; ++i)
    y[first + i] = i < seen ? y[first + i] / sum : 0;
}

struct SoftmaxPositions {
  Positions positions;
  In x;
  Out y;

  SL_KERNEL void operator()(int64_t position) const {
    const int64_t width = positions.width;
    Softmax(x, y, position * width,
            positions.IsReal(positions.Position(position)) ? width : 0, width,
            1);
  }
};

// Over scores [rows, heads, queries], each with `keys.steps` of them.
struct AttentionSoftmax {
  Positions queries;
  Positions keys;
  int64_t heads;
  bool causal;
  float scale;
  Out scores;

  SL_KERNEL void operator()(int64_t i) const {
    const int64_t query = i % queries.steps;
    const int64_t row = i / queries.steps / heads;
    int64_t seen = query < queries.Length(row) ? keys.Length(row) : 0;
    if (causal && seen > query) seen = query + 1;
    Softmax(scores, scores, i * keys.steps, seen, keys.steps, scale);
  }
};

// Gives `scale` times the gradient of a softmax's input. It is added to `dx`,
// or if that is null replaces `dy`.
struct SoftmaxBackward {
  int64_t width;
  float scale;
  In y;
  Out dy;
  Out dx;

  SL_KERNEL void operator()(int64_t position) const {
    const int64_t first = position * width;
    float mean = 0;
    for (int64_t i = first; i < first + width; ++i) mean += y[i] * dy[i];
    for (int64_t i = first; i < first + width; ++i) {
      const float slope = scale * y[i] * (dy[i] - mean);
      if (dx) {
        dx[i] += slope;
      } else {
        dy[i] = slope;
      }
    }
  }
};

// One position's numbers, less their mean and over their deviation.
class Normal {
 public:
  SL_KERNEL Normal(In x, int64_t first, int64_t width, float epsilon) : x_(x) {
    for (int64_t i = first; i < first + width; ++i) mean_ += x[i];
    mean_ /= static_cast<float>(width);
    float squares = 0;
    for (int64_t i = first; i < first + width; ++i)
      squares += (x[i] - mean_) * (x[i] - mean_);
    scale_ = 1 / std::sqrt(squares / static_cast<float>(width) + epsilon);
  }

  SL_KERNEL float operator[](int64_t i) const {
    return (x_[i] - mean_) * scale_;
  }
  SL_KERNEL float scale() const { return scale_; }

 private:
  In x_;
  float mean_ = 0;
  float scale_ = 0;
};

struct Normalize {
  Positions positions;
  float epsilon;
  In weight;
  In bias;
  In x;
  Out y;

  SL_KERNEL void operator()(int64_t position) const {
    const int64_t first = position * positions.width;
    const bool real = positions.IsReal(positions.Position(position));
    const Normal normal(x, first, positions.width, epsilon);
    for (int64_t i = 0; i < positions.width; ++i) {
      y[first + i] = real ? normal[first + i] * weight[i] + bias[i] : 0;
    }
  }
};

// Leaves in `dy` each position's contribution to the weight's gradient. `dx`
// may be null.
struct NormalizeBackward {
  Positions positions;
  float epsilon;
  In weight;
  In x;
  Out dy;
  Out dx;

  SL_KERNEL void operator()(int64_t position) const {
    if (!positions.IsReal(positions.Position(position))) return;
    const int64_t first = position * positions.width;
    const Normal normal(x, first, positions.width, epsilon);
    float sum = 0;
    float along = 0;
    for (int64_t i = 0; i < positions.width; ++i) {
      sum += dy[first + i] * weight[i];
      along += dy[first + i] * weight[i] * normal[first + i];
    }
    for (int64_t i = first; i < first + positions.width; ++i) {
      const float mean =
          (sum + normal[i] * along) / static_cast<float>(positions.width);
      if (dx) dx[i] += (dy[i] * weight[i - first] - mean) * normal.scale();
      dy[i] *= normal[i];
    }
  }
};

}  // namespace shapeline::nn::internal::cuda
