#pragma once

#include "absl/types/span.h"

namespace shapeline::internal {

inline double EnergyOf(absl::Span<const float> samples) {
  double sum = 0;
  for (const double sample : samples) sum += sample * sample;
  return sum;
}

}  // namespace shapeline::internal
