#pragma once

#include "shapeline/pipeline/op.h"

namespace shapeline {

struct StackOptions {
  // Where the new axis goes. A negative one counts from the end.
  int axis = -1;
};

// Makes one field of several with equal types and extents, which Open checks:
//
//   // f32[samples] twice -> f32[samples, 2]
//   tracks.Map({"left", "right"}, Stack(), {.into = "stereo"});
OpPtr Stack(const StackOptions& options = {});

}  // namespace shapeline
