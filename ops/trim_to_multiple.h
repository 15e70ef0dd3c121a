#pragma once

#include <cstdint>
#include <vector>

#include "shapeline/pipeline/op.h"

namespace shapeline {

struct TrimToMultipleOptions {
  // The steps that remain are a multiple of this.
  int64_t multiple = 1;
  // For each field, the elements in a step; empty for all 1.
  std::vector<int64_t> scales = {};
  // How many leading axes to trim: 2 for images, 1 for sequences.
  int axes = 2;
  // The whole steps by which the fields may differ. Audio and its centred
  // frames need 1.
  int64_t slack = 0;
};

// Cuts the ends of one field or more to the steps that all have, and counts the
// records that it cuts. At the scales {1, 4}, a pair of 62x90 or 63x91 and
// 250x361 becomes 62x90 and 248x360. Fields that differ by a whole step are no
// pair: their record is bad.
OpPtr TrimToMultiple(const TrimToMultipleOptions& options);

}  // namespace shapeline
