#pragma once

#include <cmath>

#include "shapeline/base/errors.h"
#include "shapeline/ops/statistics.h"

namespace shapeline::internal {

inline absl::Status CheckStatistics(const Statistics& statistics) {
  const auto& [mean, stddev, count] = statistics;
  if (mean.empty() || mean.size() != stddev.size()) {
    return Invalid(
        "`mean` and `stddev` need an entry for each feature, but have ",
        mean.size(), " and ", stddev.size());
  }
  for (size_t i = 0; i < mean.size(); ++i) {
    if (std::isfinite(mean[i] + stddev[i]) && stddev[i] >= 0) continue;
    return Invalid("feature ", i, " has a mean of ", mean[i],
                   " and a deviation of ", stddev[i],
                   "; both must be finite, and the deviation at least 0");
  }
  return absl::OkStatus();
}

}  // namespace shapeline::internal
