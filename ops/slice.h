#pragma once

#include <cstdint>

#include "shapeline/pipeline/op.h"

namespace shapeline {

// Negative numbers count from the end.
struct SliceOptions {
  int axis = 0;
  int64_t begin = 0;
  int64_t end = kUnbounded;
};

// Of each field, Python's x[begin:end] along one axis: a record that ends early
// gives what it has.
OpPtr Slice(const SliceOptions& options);

}  // namespace shapeline
