#pragma once

#include <cstdint>

#include "shapeline/pipeline/op.h"

namespace shapeline {

// Each mask's width is uniform from 0 to its limit, and then its place.
struct SpecAugmentOptions {
  int bin_masks = 2;
  int64_t max_bins = 27;
  int frame_masks = 2;
  int64_t max_frames = 100;
  // A second limit on each mask of frames, as a share of the record's.
  double max_frame_share = 0.2;
  // What masked values become; 0 is the mean after Normalize.
  float value = 0;
};

// f32[frames, bins] -> the same, with bands of bins and runs of frames hidden:
// SpecAugment (Park and others, 2019) without its time warp.
OpPtr SpecAugment(const SpecAugmentOptions& options = {});

}  // namespace shapeline
