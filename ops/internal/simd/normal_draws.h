#pragma once

#include <span>

#include "shapeline/pipeline/random.h"

namespace shapeline::internal {

// Sets each value to `random.Normal()`, to within an f32's rounding.
void DrawNormals(Random& random, std::span<float> out);

// The same distribution, many times faster: `random` only seeds a vector
// generator. No value is beyond 5.7.
void DrawNormalsFast(Random& random, std::span<float> out);

}  // namespace shapeline::internal
