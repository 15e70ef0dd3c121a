#pragma once

#include <cstdint>

#include "shapeline/pipeline/op.h"

namespace shapeline {

// What becomes of the samples after the last whole frame.
enum class Tail : uint8_t {
  // Dropped, and counted. N samples give floor((N - length) / hop) + 1 frames,
  // or none if N < length.
  kDrop,
  // One more frame, padded with zeros, if it holds a sample that no other frame
  // does. An Unbatch that follows gives it its true length; to an op that comes
  // between them the zeros are values like any other.
  kPad,
};

struct FrameOptions {
  int64_t length = 0;
  // From the start of one frame to the next; 0 for `length`.
  int64_t hop = 0;
  Tail tail = Tail::kDrop;
};

// T[samples, ...] -> T[frames, length, ...]. After Unbatch, a frame of a WAV or
// FLAC file costs only its own samples.
OpPtr Frame(const FrameOptions& options);

}  // namespace shapeline
