#pragma once

#include "shapeline/pipeline/op.h"

namespace shapeline {

// The gain is uniform between these, in decibels.
struct RandomGainOptions {
  double min_db = -6;
  double max_db = 6;
};

// Multiplies any number of fields of f32[samples] or f32[samples, channels] by
// one drawn gain. Nothing is clipped, so samples may leave [-1, 1].
OpPtr RandomGain(const RandomGainOptions& options = {});

}  // namespace shapeline
