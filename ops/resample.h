#pragma once

#include "shapeline/pipeline/op.h"

namespace shapeline {

struct ResampleOptions {
  int rate = 0;
};

// f32[samples] or f32[samples, channels] with a rate -> the same at the new
// rate, through libsoxr's anti-aliasing filter. N samples become
// ceil(N * new rate / old rate).
OpPtr Resample(const ResampleOptions& options);

}  // namespace shapeline
