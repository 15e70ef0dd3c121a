// Sums, in passes of a fixed order, and the losses that are their terms.
#pragma once

#include <cmath>

#include "shapeline/gpu/internal/kernels/indexing.h"
#include "shapeline/gpu/internal/kernels/normalization.h"
#include "shapeline/train/internal/backend/formulas.h"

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
  LossMask mask;
  CrossEntropyFormula formula;

  SL_KERNEL void operator()(int64_t position, float* sums) const {
    const Coordinates at = positions.Position(position);
    if (!positions.IsReal(at)) return;
    const int64_t classes = positions.width;
    const int64_t first = position * classes;
    const int64_t target = targets(at);
    const int64_t right =
        ids ? ids[target] : IndexOfLargest(probabilities, target, classes);
    const float weight = mask.At(at.row, at.step, at.column);
    if (weight == 0 || (formula.ignores && right == formula.ignored_id)) return;
    const int64_t guess = IndexOfLargest(logits, first, classes);
    const float largest = logits[first + guess];
    float sum = 0;
    for (int64_t i = 0; i < classes; ++i)
      sum += std::exp(logits[first + i] - largest);
    const float total = largest + std::log(sum);

    float mass = 0;
    float loss = 0;
    for (int64_t i = 0; i < classes; ++i) {
      const float wanted = Wanted(target, right, i);
      mass += wanted;
      loss += wanted * (total - logits[first + i]);
    }
    sums[0] += weight * loss;
    sums[1] += guess == right ? weight : 0;
    for (int64_t i = 0; gradient && i < classes; ++i) {
      gradient[first + i] +=
          weight * scale *
          (mass * std::exp(logits[first + i] - largest) / sum -
           Wanted(target, right, i));
    }
  }

  SL_KERNEL float Wanted(int64_t target, int64_t right, int64_t id) const {
    return formula.Wanted(id, positions.width,
                          probabilities ? probabilities[target + id]
                          : id == right ? 1
                                        : 0);
  }
};

// Over numbers, with null pointers as above.
struct BinaryEntropyTerm {
  static constexpr int64_t kSums = 2;

  Positions positions;
  In logits;
  Out gradient;
  Grid targets;
  Ints ids;
  In probabilities;
  float scale;
  LossMask mask;
  float positive_weight;

  SL_KERNEL void operator()(int64_t i, float* sums) const {
    const Coordinates at = positions.Number(i);
    if (!positions.IsReal(at)) return;
    const float weight = mask.At(at.row, at.step, at.column, at.channel);
    if (weight == 0) return;
    const float x = logits[i];
    const float wanted =
        ids ? static_cast<float>(ids[targets(at)]) : probabilities[targets(at)];
    const float positive = positive_weight * wanted;
    const float negative = 1 - wanted;
    sums[0] +=
        weight * ((positive + negative) * std::log1p(std::exp(-std::fabs(x))) +
                  (x > 0 ? negative * x : -positive * x));
    sums[1] += (x > 0) == (wanted > 0.5F) ? weight : 0;
    if (!gradient) return;
    gradient[i] += weight * scale *
                   ((positive + negative) / (1 + std::exp(-x)) - positive);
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
  LossMask mask;

  SL_KERNEL void operator()(int64_t i, float* sums) const {
    const Coordinates at = positions.Number(i);
    if (!positions.IsReal(at)) return;
    const float weight = mask.At(at.row, at.step, at.column, at.channel);
    if (weight == 0) return;
    const float error = output[i] - target[targets(at)];
    sums[0] += weight * (squared ? error * error : std::fabs(error));
    sums[1] += weight * error * error;
    sums[2] += weight * std::fabs(error);
    const float sign = error > 0 ? 1 : error < 0 ? -1 : 0;
    if (gradient) gradient[i] += weight * scale * (squared ? 2 * error : sign);
  }
};

}  // namespace shapeline::nn::internal::cuda
