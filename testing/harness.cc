#include "shapeline/testing/harness.h"

namespace shapeline::testing {

::testing::AssertionResult CheckDataset(const Dataset& dataset,
                                        const CheckDatasetOptions& options) {
  const absl::Status status = CheckDatasetStatus(dataset, options);
  if (status.ok()) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << status.message() << "\nin\n"
                                       << dataset.Explain();
}

}  // namespace shapeline::testing
