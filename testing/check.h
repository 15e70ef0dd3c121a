// The checks of harness.h, without GoogleTest.
#pragma once

#include <optional>
#include <vector>

#include "shapeline/pipeline/dataset.h"
#include "shapeline/testing/plain.h"

namespace shapeline::testing {

struct CheckDatasetOptions {
  // The plain model: what each epoch holds, each record exactly once. Their
  // order counts unless the spec says that rows are shuffled or continue.
  std::optional<std::vector<PlainRecord>> records = {};
  // The harness sets threads and ranks itself.
  LoaderOptions loader = {};
  // False where lengths are only bounded, or records go bad as they load.
  bool exact_plan = true;
};

// CheckDataset for any test framework: the first check that fails, or ok.
absl::Status CheckDatasetStatus(const Dataset& dataset,
                                const CheckDatasetOptions& options = {});

}  // namespace shapeline::testing
