// Between our logits and cuDNN's, which are [frames, rows, classes] with the
// blank first, and hold only the rows that it can take.
#pragma once

#include <cmath>

#include "shapeline/gpu/internal/kernels/indexing.h"
#include "shapeline/train/internal/backend/formulas.h"

namespace shapeline::nn::internal::cuda {

// Its own inverse.
SL_KERNEL inline int32_t WithBlankFirst(int32_t id, int32_t blank) {
  return id == blank ? 0 : id == 0 ? blank : id;
}

struct CtcLayout {
  Positions ours;
  int64_t rows;
  // For each of cuDNN's rows, ours and its count of labels.
  Ints chosen;
  int32_t blank;

  SL_KERNEL int64_t RowOf(int64_t i) const { return i / ours.width % rows; }
  SL_KERNEL Coordinates Ours(int64_t i) const {
    return {chosen[2 * RowOf(i)], i / ours.width / rows, 0,
            WithBlankFirst(static_cast<int32_t>(i % ours.width), blank)};
  }
};

// Over cuDNN's numbers, as is the next.
struct GatherFrames {
  CtcLayout layout;
  In logits;
  Out theirs;

  SL_KERNEL void operator()(int64_t i) const {
    theirs[i] = logits[layout.ours(layout.Ours(i))];
  }
};

// `gradient` may be null.
struct CtcTerm {
  static constexpr int64_t kSums = 1;

  CtcLayout layout;
  In their_logits;
  In their_gradient;
  In costs;
  Out gradient;
  float scale;
  LossMask mask;

  SL_KERNEL void operator()(int64_t i, float* sums) const {
    const Coordinates at = layout.Ours(i);
    if (!layout.ours.IsReal(at)) return;
    const int64_t row = layout.RowOf(i);
    const float weight = mask.At(at.row);
    if (weight == 0) return;
    const float divisor =
        static_cast<float>(layout.chosen[2 * row + 1]) / weight;
    if (at.step == 0 && at.channel == 0) sums[0] += costs[row] / divisor;
    // cuDNN may give a finite cost for a row that has none.
    if (!std::isfinite(their_logits[i])) sums[0] = NAN;
    if (gradient)
      gradient[layout.ours(at)] += scale / divisor * their_gradient[i];
  }
};

}  // namespace shapeline::nn::internal::cuda
