#pragma once

#include <vector>

#include "shapeline/pipeline/op.h"

namespace shapeline {

struct RandomSpeedOptions {
  // Equally likely. Each is from 0.1 to 10, and is taken to three decimals.
  std::vector<double> factors = {0.9, 1.0, 1.1};
};

// Plays fields of f32[samples] or f32[samples, channels] faster or slower,
// pitch and all, by one draw: n samples become ceil(n / factor). Each epoch is
// planned with the lengths that it draws.
OpPtr RandomSpeed(const RandomSpeedOptions& options = {});

}  // namespace shapeline
