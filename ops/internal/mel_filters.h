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

inline double HighestHertz(const LogMelOptions& options, int rate) {
  return options.high != 0 ? options.high : rate / 2.0;
}

std::vector<MelFilter> MakeMelFilters(const LogMelOptions& options, int64_t fft,
                                      int rate);

}  // namespace shapeline::internal
