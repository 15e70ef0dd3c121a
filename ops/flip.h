// Mirror images and quarter turns. Each takes any number of fields
// [height, width, ...], and makes one draw for all.
#pragma once

#include "shapeline/pipeline/op.h"

namespace shapeline {

// Each that is set happens to half of the records.
struct RandomFlipOptions {
  bool horizontal = true;
  bool vertical = false;
};

OpPtr RandomFlip(const RandomFlipOptions& options = {});

// Turns by 0 to 3 quarters. The fields must be square, as after a crop.
OpPtr RandomRotate90();

}  // namespace shapeline
