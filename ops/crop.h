// Crops of one field, or of several that show the same thing:
//
//   // 48x48 of "lr", and the 192x192 of "hr" that lie on them.
//   pairs.Map({"lr", "hr"},
//             PairedRandomCrop({.height = 48, .width = 48, .scales = {1, 4}}));
//   // 100 frame labels, and their 16,000 samples.
//   clips.Map({"audio", "labels"},
//             PairedRandomCrop({.length = 100, .scales = {160, 1}}));
//
// Only the crop is read, where the stages before it allow.
#pragma once

#include <cstdint>
#include <vector>

#include "shapeline/pipeline/op.h"

namespace shapeline {

// What becomes of a record that is smaller than the crop.
enum class Undersized : uint8_t {
  kError,  // A bad record.
  kDrop,   // Dropped, and counted.
  kPad,    // Filled up with zeros, and counted.
};

// Give `height` and `width` for the first two axes, or `length` for the first.
struct CropOptions {
  int64_t height = 0;
  int64_t width = 0;
  int64_t length = 0;
  // For each field, what its crop and offset are multiplied by; empty for
  // all 1. Open checks that the fields' sizes are in exactly this ratio: see
  // TrimToMultiple.
  std::vector<int64_t> scales = {};
  Undersized undersized = Undersized::kError;
  // With `length` and kPad: the padding always comes after the record, and does
  // not count as data. Batch::lengths gives the record's own, so that losses
  // mask the rest.
  bool true_lengths = false;
};

// One draw for all fields, uniform over the offsets at which the crop fits.
// Padding comes after the record.
OpPtr PairedRandomCrop(const CropOptions& options);

// The same spec without a draw, for evaluation. An odd step is left, or padded,
// after the crop.
OpPtr CenterCrop(const CropOptions& options);

}  // namespace shapeline
