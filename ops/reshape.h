// The same values under other axes.
#pragma once

#include "shapeline/pipeline/op.h"

namespace shapeline {

struct ReshapeOptions {
  // How many leading axes stay as they are.
  int keep = 0;
  // What the others become. One extent may be kAny, for what is left.
  Shape shape = {kAny};
};

// With {.keep = 1}, [samples] gives [samples, 1] and [steps, 8, 4] gives
// [steps, 32]. Open finds the records whose size does not fit.
OpPtr Reshape(const ReshapeOptions& options = {});

struct SqueezeOptions {
  // A negative one counts from the end.
  int axis = -1;
};

// Removes an axis whose extent is 1.
OpPtr Squeeze(const SqueezeOptions& options);

}  // namespace shapeline
