#pragma once

#include "shapeline/gpu/internal/kernels/indexing.h"

namespace shapeline::nn::internal::cuda {

// Over the numbers of `y`.
struct LookUp {
  Positions out;
  Ints ids;
  In table;
  Out y;

  SL_KERNEL void operator()(int64_t i) const {
    const Coordinates at = out.Number(i);
    y[i] =
        out.IsReal(at) ? table[ids[i / out.width] * out.width + at.channel] : 0;
  }
};

// Over the channels of the real positions in `order`, which sorts them by id. A
// common id would be one long loop, so its positions are summed in two passes:
// first each run of at most kRun into its head, and then the heads.
struct GatherById {
  static constexpr int64_t kRun = 32;

  int64_t positions;
  int64_t width;
  Ints order;
  Ints ids;
  Out dy;
  // Null in the first pass.
  Out dtable;

  SL_KERNEL void operator()(int64_t i) const {
    const int64_t first = i / width;
    const int64_t channel = i % width;
    const int32_t id = ids[order[first]];
    const bool leads = first == 0 || ids[order[first - 1]] != id;
    const int64_t next_head = (first / kRun + 1) * kRun;
    float& head = dy[order[first] * width + channel];
    if (!dtable && (leads || first % kRun == 0)) {
      head += Sum(id, channel, first + 1,
                  next_head < positions ? next_head : positions, 1);
    } else if (dtable && leads) {
      dtable[id * width + channel] +=
          head + Sum(id, channel, next_head, positions, kRun);
    }
  }

  SL_KERNEL float Sum(int32_t id, int64_t channel, int64_t begin, int64_t end,
                      int64_t pitch) const {
    float sum = 0;
    for (int64_t at = begin; at < end && ids[order[at]] == id; at += pitch) {
      sum += dy[order[at] * width + channel];
    }
    return sum;
  }
};

}  // namespace shapeline::nn::internal::cuda
