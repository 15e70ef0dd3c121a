// The parts of a page that need only a loader. Python's notebooks show them
// too.
#pragma once

#include "absl/status/statusor.h"
#include "shapeline/cli/epoch_summary.h"
#include "shapeline/cli/html/markup.h"

namespace shapeline::cli {

Html StageTimes(const Report& report);

// A sample batch, the lengths and the stages' times. It loads the first
// batches.
absl::StatusOr<Html> LoaderSections(Loader& loader, const EpochSummary& epoch,
                                    const StorageOptions& storage);

}  // namespace shapeline::cli
