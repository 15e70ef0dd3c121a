#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "absl/types/span.h"
#include "shapeline/train/internal/graph/graph.h"

namespace shapeline::nn::internal {

// Of one objective, over one batch or more.
struct LossTotals {
  LossCounts counts = {};
  std::array<double, kSumsPerLoss> sums = {};  // The loss, then its metrics.

  void Add(const LossTotals& more) {
    counts.loss += more.counts.loss;
    counts.metrics += more.counts.metrics;
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += more.sums[i];
  }
  double Mean(size_t index) const {
    const int64_t count = index == 0 ? counts.loss : counts.metrics;
    return sums[index] / static_cast<double>(std::max<int64_t>(count, 1));
  }
};

// These two take an item for each objective.
inline bool IsEmpty(absl::Span<const LossTotals> totals) {
  return std::ranges::all_of(
      totals, [](const LossTotals& each) { return each.counts.loss == 0; });
}

inline double WeightedLoss(const Graph& graph,
                           absl::Span<const LossTotals> totals) {
  double loss = 0;
  for (size_t i = 0; i < totals.size(); ++i) {
    loss += graph.objectives[i].options.weight * totals[i].Mean(0);
  }
  return loss;
}

}  // namespace shapeline::nn::internal
