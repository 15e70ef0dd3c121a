#pragma once

#include <vector>

#include "shapeline/pipeline/op.h"

namespace shapeline {

struct TransposeOptions {
  // Axis i of the result is axis axes[i] of the input. By default the first two
  // change places.
  std::vector<int> axes = {};
};

OpPtr Transpose(const TransposeOptions& options = {});

}  // namespace shapeline
