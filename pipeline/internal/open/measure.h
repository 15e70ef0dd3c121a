#pragma once

#include <cstdint>
#include <functional>

#include "shapeline/pipeline/internal/open/open_context.h"
#include "shapeline/pipeline/internal/open/word_table.h"

namespace shapeline::internal {

struct Measurements {
  WordTable table;  // Some words for each id.
  RecordErrors errors;
};

using MeasureRecord = absl::FunctionRef<absl::Status(
    OpenWorker&, int64_t id, absl::Span<int64_t> words)>;

// Gives the inputs from which, with the file that the first of them names, a
// record's words follow.
using FileInputs = std::function<absl::StatusOr<absl::Span<const TensorRef>>(
    OpenWorker&, int64_t id)>;

// Works out `width` words from the values of each record of the stage's input,
// unless an index already has them. The cache keeps them for as long as the
// files that were read for them stay unchanged. With `file_inputs`, it keeps
// each record's for as long as its own file does.
absl::StatusOr<Measurements> Measure(OpenContext& context, int64_t width,
                                     MeasureRecord measure,
                                     const FileInputs& file_inputs = {});

}  // namespace shapeline::internal
