// The shares of an epoch, for Mix and BalanceClasses. They are part of the
// loader state's format.
#pragma once

#include <cstdint>
#include <vector>

namespace shapeline::internal {

// Shares of `size` by the method of largest remainders.
std::vector<int64_t> Apportion(const std::vector<double>& weights,
                               int64_t size);

// Each weight to the power 1 / temperature, up to a common factor. A weight of
// 0 stays 0.
std::vector<double> AtTemperature(std::vector<double> weights,
                                  double temperature);

}  // namespace shapeline::internal
