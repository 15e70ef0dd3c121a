#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/fields.h"
#include "shapeline/pipeline/loader.h"

namespace shapeline::internal {

// The trainer's side of a Loader.
struct LoaderAccess {
  // Loader::Plan, with the values of `fields` and of no others. A row that
  // fails to load is filler here; NextEpoch will report it.
  static absl::StatusOr<Batch> Preview(const Loader& loader, int64_t epoch,
                                       int64_t step, const Fields& fields);
};

}  // namespace shapeline::internal
