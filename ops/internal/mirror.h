#pragma once

#include <cstdint>

namespace shapeline::internal {

// Folds any index into [0, extent). The values at the ends repeat.
inline int64_t MirrorIndex(int64_t index, int64_t extent) {
  const int64_t phase = (index % (2 * extent) + 2 * extent) % (2 * extent);
  return phase < extent ? phase : 2 * extent - 1 - phase;
}

}  // namespace shapeline::internal
