#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/fields.h"
#include "shapeline/pipeline/internal/scratch.h"
#include "shapeline/pipeline/loader.h"
#include "shapeline/pipeline/loader_options.h"

namespace shapeline::internal {

// The trainer's side of a Loader.
struct LoaderAccess {
  static const LoaderOptions& Options(const Loader& loader);

  // Waits for the batch that the range in use will give next, and leaves it
  // there. Nothing if that is an error or the end.
  static std::optional<Batch> Peek(const Loader& loader);

  // Loader::Plan, with the values of `fields` and of no others. A row that
  // fails to load is filler here; NextEpoch will report it. With
  // kShortest or kLongest, lengths that are drawn are at that worst case; those
  // of `fields` must not be drawn then.
  static absl::StatusOr<Batch> Preview(const Loader& loader, int64_t epoch,
                                       int64_t step, const Fields& fields,
                                       Purpose lengths = Purpose::kPlan);
};

}  // namespace shapeline::internal
