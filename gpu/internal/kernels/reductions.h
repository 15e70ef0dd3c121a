// Sums, in passes of a fixed order, and the losses that are their terms.
#pragma once

#include <cmath>

#include "shapeline/gpu/internal/kernels/indexing.h"
#include "shapeline/gpu/internal/kernels/normalization.h"

namespace shapeline::nn::internal::cuda {

// Over [parts, width]: part p sums the rows p, p + parts and so on.
struct SumRows {
  enum class Result : uint8_t { kSet, kAdd, kRoot };

  int64_t rows;
  int64_t width;
  int64_t parts;
  In from;
  Out to;
  Result result;

  SL_KERNEL void operator()(int64_t i) const {
    float sum = 0;
    for (int64_t at = i; at < rows * width; at += parts * width)
      sum += from[at];
    to[i] = result == Result::kAdd    ? to[i] + sum
            : result == Result::kRoot ? std::sqrt(sum)
                                      : sum;
  }
};

// Over parts, as above. A Term adds to its kSums sums for one index.
template <typename Term>
struct SumTerms {
  Term term;
  int64_t count;
  int64_t parts;
  Out to;

  SL_KERNEL void operator()(int64_t part) const {
    float sums[Term::kSums] = {};
    for (int64_t i = part; i < count; i += parts) term(i, sums);
    for (int64_t i = 0; i < Term::kSums; ++i)
      to[part * Term::kSums + i] = sums[i];
  }
};

struct SquareTerm {
  static constexpr int64_t kSums = 1;

  In x;

  SL_KERNEL void operator()(int64_t i, float* sums) const {
    sums[0] += x[i] * x[i];
  }
};

// Over positions. One of `ids` and `probabilities` is null, and `gradient` may
// be.
struct CrossEntropyTerm {
  static constexpr int64_t kSums = 2;

  Positions positions;
  In logits;
  Out gradient;
  Grid targets;
  Ints ids;
  In probabilities;
  float scale;

  SL_KERNEL void operator()(int64_t position, float* sums) const {
    const Coordinates at = positions.Position(position);
    if (!positions.IsReal(at)) return;
    const int64_t classes = positions.width;
    const int64_t first = position * classes;
    const int64_t target = targets(at);
    const int64_t guess = IndexOfLargest(logits, first, classes);
    const int64_t right =
        ids ? ids[target] : IndexOfLargest(probabilities, target, classes);
    const float largest = logits[first + guess];
    float sum = 0;
    for (int64_t i = 0; i < classes; ++i)
      sum += std::exp(logits[first + i] - largest);
    const float total = largest + std::log(sum);

    float mass = ids ? 1 : 0;
    float loss = ids ? total - logits[first + right] : 0;
    for (int64_t i = 0; probabilities && i < classes; ++i) {
      mass += probabilities[target + i];
      loss += probabilities[target + i] * (total - logits[first + i]);
    }
    sums[0] += loss;
    sums[1] += guess == right ? 1 : 0;
    for (int64_t i = 0; gradient && i < classes; ++i) {
      const float wanted = probabilities ? probabilities[target + i]
                           : i == right  ? 1
                                         : 0;
      gradient[first + i] +=
          scale * (mass * std::exp(logits[first + i] - largest) / sum - wanted);
    }
  }
};

// Over numbers. `gradient` may be null.
struct DistanceTerm {
  static constexpr int64_t kSums = 3;

  Positions positions;
  In output;
  Out gradient;
  Grid targets;
  In target;
  bool squared;
  float scale;

  SL_KERNEL void operator()(int64_t i, float* sums) const {
    const Coordinates at = positions.Number(i);
    if (!positions.IsReal(at)) return;
    const float error = output[i] - target[targets(at)];
    sums[0] += squared ? error * error : std::fabs(error);
    sums[1] += error * error;
    sums[2] += std::fabs(error);
    const float sign = error > 0 ? 1 : error < 0 ? -1 : 0;
    if (gradient) gradient[i] += scale * (squared ? 2 * error : sign);
  }
};

}  // namespace shapeline::nn::internal::cuda
