#pragma once

#include <gtest/gtest.h>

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

// Puts a small dataset through what every dataset promises, over two epochs:
//
// - the same batches at 1, 2 and 8 threads, and with no room to prefetch;
// - the same batches when whole records are loaded one by one, with no window;
// - batches fit the spec, and their padding is zeros or the pad value;
// - steps() and Plan() equal what is delivered;
// - resuming at every cut gives the rest of the unbroken run;
// - 2 and 3 ranks take equal steps and together give one rank's rows, also when
//   a state saved by 2 is resumed by 3.
//
//   EXPECT_TRUE(CheckDataset(dataset, {.records = expected}));
::testing::AssertionResult CheckDataset(
    const Dataset& dataset, const CheckDatasetOptions& options = {});

}  // namespace shapeline::testing
