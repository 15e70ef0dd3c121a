#include "shapeline/pipeline/internal/plan/quotas.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace shapeline::internal {

std::vector<int64_t> Apportion(const std::vector<double>& weights,
                               int64_t size) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<int64_t> quotas;
  std::vector<std::pair<double, size_t>> remainders;  // Negated.
  for (const double weight : weights) {
    const double share = static_cast<double>(size) * (weight / total);
    remainders.emplace_back(std::floor(share) - share, quotas.size());
    quotas.push_back(static_cast<int64_t>(share));
  }
  std::ranges::sort(remainders);
  const int64_t left = size - std::reduce(quotas.begin(), quotas.end());
  for (int64_t i = 0; i < left; ++i)
    ++quotas[remainders[i % remainders.size()].second];
  return quotas;
}

std::vector<double> AtTemperature(std::vector<double> weights,
                                  double temperature) {
  const double largest = std::ranges::max(weights);
  for (double& weight : weights) {
    // Rounding to a float hides the last bits, in which libraries differ.
    if (weight > 0)
      weight = static_cast<float>(std::pow(weight / largest, 1 / temperature));
  }
  return weights;
}

}  // namespace shapeline::internal
