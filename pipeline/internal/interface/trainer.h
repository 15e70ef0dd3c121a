// All that the trainer may use of the pipeline's inside: what follows, with
// Label and ErrorDiagram, and the functions that copy parts of tensors.
#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/fields.h"
#include "shapeline/pipeline/internal/graph/display.h"   // IWYU pragma: export
#include "shapeline/pipeline/internal/records/window.h"  // IWYU pragma: export
#include "shapeline/pipeline/loader.h"
#include "shapeline/pipeline/loader_options.h"

namespace shapeline::internal {

// Equal for axes that are SameAs each other, within one process.
uint64_t AxisIdentity(const Axis& axis);

// Whether a record's length differs from epoch to epoch.
bool HasRandomLength(const Axis& axis);

// Whether a record's length is only bounded until it loads.
bool HasDeferredLength(const Axis& axis);

// What a preview makes of random lengths.
enum class PreviewLengths : uint8_t { kPlanned, kShortest, kLongest };

struct LoaderAccess {
  static const LoaderOptions& Options(const Loader& loader);

  // Waits for the batch that the range in use will give next, and leaves it
  // there. Nothing if that is an error or the end.
  static std::optional<Batch> Peek(const Loader& loader);

  // Loader::Plan, with the values of `fields` and of no others. A row that
  // fails to load is filler here; NextEpoch will report it. For a worst case,
  // the lengths of `fields` must not be random.
  static absl::StatusOr<Batch> Preview(
      const Loader& loader, int64_t epoch, int64_t step, const Fields& fields,
      PreviewLengths lengths = PreviewLengths::kPlanned);
};

}  // namespace shapeline::internal
