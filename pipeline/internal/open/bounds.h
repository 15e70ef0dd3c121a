#pragma once

#include <cstdint>

#include "shapeline/pipeline/internal/open/open_context.h"

namespace shapeline::internal {

enum class WantedBounds : uint8_t { kBoth, kShortest };

struct Bounds {
  Shape shortest;
  Shape longest;
};

// The least and greatest extent of each axis, over all records and draws.
absl::StatusOr<Bounds> FindBounds(OpenContext& context, const Records& records,
                                  int field,
                                  WantedBounds wanted = WantedBounds::kBoth);

// The spec that a loader gives: the stage's, with the bounds that the data has.
absl::StatusOr<Spec> SpecWithDataBounds(OpenContext& context,
                                        const Records& records);

}  // namespace shapeline::internal
