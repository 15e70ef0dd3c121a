#pragma once

#include "shapeline/pipeline/op.h"

namespace shapeline {

struct NormalizeOptions {
  // Take statistics along the first axis only, so that each feature (a mel bin,
  // say) has its own. By default they are over all of the record's values.
  bool per_feature = false;
  // Added to the variance, so that a constant record gives zeros.
  float epsilon = 1e-8F;
};

// f32[...] -> the same, with mean 0 and variance 1 within each record.
OpPtr Normalize(const NormalizeOptions& options = {});

}  // namespace shapeline
