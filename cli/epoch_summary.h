// A loader's first epoch, from its plan alone.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/loader.h"

namespace shapeline::cli {

// One variable axis, over the real rows.
struct AxisSummary {
  struct Tally {
    int64_t rows = 0;
    int64_t padding = 0;  // Steps, over those rows.
  };

  std::string name;
  std::string fields;  // All that share it.
  // The first of those.
  std::string field;
  int axis = 0;
  std::map<int64_t, Tally> lengths = {};
};

struct EpochSummary {
  int64_t records = 0;
  // Of real rows, in the fields that have lengths.
  int64_t values = 0;
  int64_t padded_values = 0;
  int64_t record_bytes = 0;
  int64_t largest_batch_bytes = 0;
  std::vector<AxisSummary> axes;
};

// Requires a batched loader.
absl::StatusOr<EpochSummary> Summarize(const Loader& loader);

}  // namespace shapeline::cli
