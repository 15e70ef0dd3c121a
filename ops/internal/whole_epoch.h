#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "shapeline/base/errors.h"
#include "shapeline/pipeline/dataset.h"

namespace shapeline::internal {

// Visits all batches of the first epoch, whatever the rank, so that every rank
// comes to the same fit. `options.progress` hears of each under `label`.
inline absl::Status ReadWholeEpoch(
    const Dataset& dataset, LoaderOptions options, const std::string& label,
    absl::FunctionRef<absl::Status(const Batch&)> visit) {
  options.rank = 0;
  options.ranks = 1;
  SL_ASSIGN_OR_RETURN(Loader loader, dataset.Open(options));
  return Guard([&] {
    OpenProgress progress = {label, 0, loader.steps()};
    for (const absl::StatusOr<Batch>& batch : loader.NextEpoch()) {
      SL_RETURN_IF_ERROR(batch.status());
      SL_RETURN_IF_ERROR(visit(*batch));
      ++progress.done;
      if (options.progress) options.progress(progress);
    }
    return absl::OkStatus();
  });
}

}  // namespace shapeline::internal
