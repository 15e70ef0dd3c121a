#pragma once

#include <algorithm>
#include <cstdint>

#include "absl/types/span.h"
#include "shapeline/train/internal/graph/graph.h"

namespace shapeline::nn::internal {

// Of one objective, over one batch or more.
struct LossTotals {
  LossSums counts = {};
  LossSums sums = {};

  void Add(const LossTotals& more) {
    for (size_t i = 0; i < sums.size(); ++i) {
      counts[i] += more.counts[i];
      sums[i] += more.sums[i];
    }
  }
  // 1 if nothing counts.
  double Divisor(size_t index) const {
    return counts[index] > 0 ? counts[index] : 1;
  }
  double Mean(size_t index) const { return sums[index] / Divisor(index); }
};

// These two take an item for each objective.
inline bool IsEmpty(absl::Span<const LossTotals> totals) {
  return std::ranges::all_of(
      totals, [](const LossTotals& each) { return each.counts[0] == 0; });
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
