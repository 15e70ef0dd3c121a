#pragma once

#include <cstdint>

#include "shapeline/train/internal/graph/graph.h"

namespace shapeline::nn::internal {

// Offsets of the floats that a step leaves on the device, right after the
// gradient. The first is all-reduced with the gradient, so that one rank's NaN
// reaches all.
enum StepScalar : uint8_t {
  kLocalScale,
  kLocalNorm,
  kGlobalScale,
  kGlobalNorm,
  kFirstLossSum  // kSumsPerLoss for each objective.
};

inline int64_t StepScalarCount(const Graph& graph) {
  return kFirstLossSum + kSumsPerLoss * std::ssize(graph.objectives);
}

}  // namespace shapeline::nn::internal
