#pragma once

#include <cstdint>

#include "shapeline/pipeline/op.h"

namespace shapeline {

struct OneHotOptions {
  // 0 for the end of the ids' range.
  int64_t classes = 0;
};

// Integer ids [...] -> f32[..., classes]. An id outside the classes is an
// error.
OpPtr OneHot(const OneHotOptions& options = {});

}  // namespace shapeline
