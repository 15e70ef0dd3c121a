#pragma once

#include <cstdint>
#include <vector>

#include "shapeline/ops/log_mel.h"

namespace shapeline::internal {

// The weights that one band gives to a run of an FFT's frequencies.
struct MelFilter {
  int64_t first = 0;
  std::vector<float> weights;
};

// `options` has its defaults filled in.
std::vector<MelFilter> MakeMelFilters(const LogMelOptions& options, int rate);

}  // namespace shapeline::internal
