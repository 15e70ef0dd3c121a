// Grouping records by length, for datasets and streams alike.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/internal/graph/node.h"
#include "shapeline/pipeline/internal/graph/padding_spec.h"
#include "shapeline/pipeline/spec.h"
#include "shapeline/pipeline/stage_options.h"

namespace shapeline::internal {

inline constexpr char kOverlongDropped[] = "overlong records dropped";
inline constexpr char kOverlongAlone[] = "overlong records batched alone";

// An axis that records are grouped by.
struct BucketAxis {
  std::string name;  // Of the field.
  int field = 0;
  int axis = 0;
  uint64_t variable = 0;
  int64_t multiple = 1;
  // The budget, or the last boundary.
  int64_t limit = 0;
  // Rising. With a budget, empty unless padded lengths are to be few.
  std::vector<int64_t> boundaries = {};

  int64_t BucketOf(int64_t length) const {
    return std::ranges::lower_bound(boundaries, length) - boundaries.begin();
  }
};

// Along each axis that records are grouped by; 0 if there is no second.
using BucketLengths = std::array<int64_t, 2>;

struct Bucketing {
  BucketOptions options;
  std::vector<BucketAxis> axes;  // One or two.
  std::vector<Mask> masks = {};

  // Each length raised to its boundary, if it has one.
  BucketLengths AtBoundaries(BucketLengths lengths) const;

  // The most rows of these lengths that a batch can hold.
  int64_t RowsFor(const BucketLengths& lengths) const;

  bool Fits(const BucketLengths& lengths) const {
    return RowsFor(AtBoundaries(lengths)) > 0;
  }

  // The error for a record that does not fit, or ok.
  absl::Status Check(const BucketLengths& lengths) const;
};

// The stage's display text and identity.
StageInfo BucketStageInfo(const BucketOptions& options);

// The spec rule: checks the options, and changes `spec` to a batch's.
absl::StatusOr<Bucketing> BucketSpec(Spec& spec, const BucketOptions& options);

}  // namespace shapeline::internal
