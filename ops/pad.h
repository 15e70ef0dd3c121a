#pragma once

#include <cstdint>

#include "shapeline/pipeline/op.h"

namespace shapeline {

struct PadOptions {
  // A negative one counts from the end.
  int axis = 0;
  int64_t before = 0;
  int64_t after = 0;
  // Then pad the end to a multiple of this.
  int64_t multiple = 1;
  // Or to exactly this, which makes the axis a number. A longer record is bad.
  int64_t to = 0;
  // Rounded for floats. It must fit the fields: for bool, it is 0 or 1.
  double value = 0;
};

// Lengthens one axis of each field by a constant. What it adds is part of the
// record, unlike the padding of a batch.
OpPtr Pad(const PadOptions& options);

}  // namespace shapeline
