#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "shapeline/pipeline/tensor.h"

namespace shapeline::nn {

// A value of a model, for one batch.
struct Prediction {
  // f32, rows first. Padding and filler rows are zeros.
  Tensor values;
  // Each row's true steps or height, or 1 for a value without; 0 for filler.
  std::vector<int64_t> lengths;
  // Each row's true width, if the value is an image. Otherwise empty.
  std::vector<int64_t> widths;
  // As Evaluation::warnings.
  std::vector<std::string> warnings = {};
};

}  // namespace shapeline::nn
