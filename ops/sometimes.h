#pragma once

#include "shapeline/pipeline/op.h"

namespace shapeline {

// Applies `op` with this probability, drawn for each record in each epoch.
// Otherwise output i is input i, so `op` must keep types and extents:
//
//   speech.Draw(rooms).Map({"audio", "rir"}, Sometimes(0.3, Reverberate()));
//
// Open checks every record as if `op` were applied to it.
OpPtr Sometimes(double probability, OpPtr op);

}  // namespace shapeline
