#pragma once

#include <gtest/gtest.h>

#include "shapeline/testing/check.h"

namespace shapeline::testing {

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
