// Conversions by value, element by element. A crop or frame after one of them
// still reads and converts only its own part.
#pragma once

#include "shapeline/pipeline/op.h"

namespace shapeline {

struct CastOptions {
  DType to = DType::kF32;
  // Give a value that the type cannot hold the nearest that it can. By default
  // such a value is an error.
  bool saturate = false;
};

// Values are rounded to the nearest that the type holds, and ties to even.
//
// - To integers: NaN is always an error. Ids keep their range and vocabulary.
// - To f32, f16 and bf16: NaN and infinities pass. A finite value that would
//   round to infinity does not fit. Integers stay exact only up to 2^24, 2048
//   and 256, and tiny values become zero; neither is counted.
// - To bool: only 0 and 1 fit. With `saturate`, every number but 0 is true. NaN
//   is always an error. From bool, integers get the range [0, 2).
//
// Build refuses a type that is too narrow for the field's range.
OpPtr Cast(const CastOptions& options);

struct ScaleOptions {
  float multiply = 1;
  float divide = 1;
  float add = 0;
};

// Numbers of any type, or bool -> f32: x * multiply / divide + add.
OpPtr Scale(const ScaleOptions& options);

}  // namespace shapeline
