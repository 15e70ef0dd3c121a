#pragma once

#include <algorithm>
#include <cstdint>

#include "shapeline/ops/frame.h"

namespace shapeline::internal {

// The arithmetic of frames, for specs, counts and kernels alike.
struct Framing {
  int64_t length;
  int64_t hop;
  Tail tail = Tail::kDrop;

  // From samples to frames.
  AxisRule rule() const {
    if (tail == Tail::kDrop) return {.add = hop - length, .divide = hop};
    // Until the end is covered, but no frame starts beyond it.
    return {.add = std::min(2 * hop - length, hop) - 1,
            .divide = hop,
            .at_least = 1};
  }

  // The samples that a frame holds, without padding.
  int64_t TrueLength(int64_t samples, int64_t frame) const {
    return std::clamp<int64_t>(samples - frame * hop, 0, length);
  }

  void CountLosses(int64_t samples, Counts& counts) const {
    const int64_t frames = rule()(samples);
    const int64_t covered = frames == 0 ? 0 : (frames - 1) * hop + length;
    counts.Add("records with no frame", frames == 0 ? 1 : 0);
    counts.Add("samples dropped from tails",
               std::max<int64_t>(samples - covered, 0));
  }
};

}  // namespace shapeline::internal
