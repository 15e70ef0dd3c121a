#pragma once

#include <cstdint>

#include "shapeline/pipeline/internal/open/open_context.h"

namespace shapeline::internal {

struct Bounds {
  Shape shortest;
  Shape longest;
};

// The least and greatest extent of each axis, over all records and draws.
Bounds FindBounds(Opening& opening, const Column& column, int64_t count);

}  // namespace shapeline::internal
