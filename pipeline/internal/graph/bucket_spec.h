// Grouping records by length, for datasets and streams alike.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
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
  // The longest record that fits: the budget, or the last boundary.
  int64_t limit = 0;
  // Rising. With a budget, empty unless padded lengths are to be few.
  std::vector<int64_t> boundaries = {};
};

struct Bucketing {
  BucketOptions options;
  std::vector<BucketAxis> axes;  // One or two.

  // The error for a record that is too long, or ok.
  absl::Status CheckLength(const BucketAxis& axis, int64_t length) const;
};

// The stage's display text.
std::string Describe(const BucketOptions& options);

// The spec rule: checks the options, and changes `spec` to a batch's.
absl::StatusOr<Bucketing> BucketSpec(Spec& spec, const BucketOptions& options);

}  // namespace shapeline::internal
