#pragma once

#include "absl/status/statusor.h"
#include "shapeline/cli/html/markup.h"
#include "shapeline/pipeline/batch.h"
#include "shapeline/storage/options.h"

namespace shapeline::cli {

// A batch's first real rows, with their fields side by side. The spec says how
// each is shown: as text, audio, an image, a heat map or numbers.
absl::StatusOr<Html> SampleRows(const Batch& batch,
                                const StorageOptions& storage);

}  // namespace shapeline::cli
