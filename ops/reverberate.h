#pragma once

#include "shapeline/pipeline/op.h"

namespace shapeline {

struct ReverberateOptions {
  // Leave out the delay up to the response's greatest magnitude, so that the
  // audio still lines up with its labels.
  bool align = true;
  // Scale the result to the power that the audio had.
  bool keep_power = true;
};

// Convolves f32[samples] with a room impulse response, a second field of
// f32[samples] at the same rate. The length stays, so the last echoes are cut.
//
//   speech.Draw(rooms).Map({"audio", "rir"}, Reverberate());
//
// A response that is empty, silent or not finite makes a bad record.
OpPtr Reverberate(const ReverberateOptions& options = {});

}  // namespace shapeline
