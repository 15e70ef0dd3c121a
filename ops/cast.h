// Conversions by value, element by element. A crop or frame after one of them
// still reads and converts only its own part.
#pragma once

#include "shapeline/pipeline/op.h"

namespace shapeline {

struct CastOptions {
  DType to = DType::kF32;
  // Give a value that the type cannot hold the nearest that it can. By default
  // such a value is an error, as NaN always is.
  bool saturate = false;
};

// Floats are rounded to the nearest integer, and halves to the even one. Ids
// keep their range and vocabulary, and Build refuses a type that is too narrow
// for that range.
OpPtr Cast(const CastOptions& options);

struct ScaleOptions {
  float multiply = 1;
  float divide = 1;
  float add = 0;
};

// Numbers of any type -> f32: x * multiply / divide + add.
OpPtr Scale(const ScaleOptions& options);

}  // namespace shapeline
