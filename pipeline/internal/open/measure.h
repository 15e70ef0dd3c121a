#pragma once

#include <cstdint>

#include "shapeline/pipeline/internal/open/open_context.h"

namespace shapeline::internal {

struct Measurements {
  Blob table;  // Some words for each id.
  RecordErrors errors;
};

using MeasureRecord = absl::FunctionRef<absl::Status(
    OpenWorker&, int64_t id, absl::Span<int64_t> words)>;

// Works out `width` words from the values of each record of the stage's input,
// unless an index already has them. The cache keeps them for as long as the
// files that were read for them stay unchanged.
absl::StatusOr<Measurements> Measure(OpenContext& context, int64_t width,
                                     MeasureRecord measure);

}  // namespace shapeline::internal
