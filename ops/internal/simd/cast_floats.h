#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "shapeline/pipeline/dtype.h"

namespace shapeline::internal {

// Casts floats as Cast does, to a type of up to 16 bits or to i32, and returns
// how many. It stops at or shortly before the end, a NaN, or a value that does
// not fit and that it does not saturate. For other types it returns 0.
int64_t CastFloats(std::span<const float> in, DType to, bool saturate,
                   std::byte* out);

}  // namespace shapeline::internal
