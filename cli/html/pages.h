#pragma once

#include <string>

#include "absl/status/status.h"
#include "shapeline/cli/epoch_summary.h"
#include "shapeline/cli/html/markup.h"
#include "shapeline/cli/job.h"
#include "shapeline/cli/metrics_log.h"

namespace shapeline::cli {

// It loads the first batches of the training data, to show one and time them.
absl::Status WriteExplanationPage(const std::string& path, Job& job,
                                  const EpochSummary& epoch, const Facts& plan);

// `metric` is the one that decides which model is best.
absl::Status WriteRunPage(const std::string& path, const Job& job,
                          const MetricsLog& log, const std::string& metric,
                          const Facts& results);

}  // namespace shapeline::cli
