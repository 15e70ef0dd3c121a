#pragma once

#include <optional>

#include "shapeline/pipeline/op.h"

namespace shapeline {

struct ShiftTargetsOptions {
  // The input of the first step, so that the first element is a target too. It
  // must fit the field, as Pad's `value` must.
  std::optional<double> start = {};
};

// Makes a sequence of ids or frames into the inputs and targets of a model that
// predicts each step from the ones before:
//
//   text.Map("ids", ShiftTargets(), {.into = {"ids", "next"}});
//
// "abcd" gives "abc" and "bcd"; with a `start` of S, "Sabc" and "abcd".
OpPtr ShiftTargets(const ShiftTargetsOptions& options = {});

}  // namespace shapeline
