#pragma once

#include <span>

#include "shapeline/pipeline/random.h"

namespace shapeline::internal {

// Sets each value to `random.Normal()`, to within an f32's rounding.
void DrawNormals(Random& random, std::span<float> out);

}  // namespace shapeline::internal
