#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "shapeline/storage/options.h"

namespace shapeline {

// What a loader has found and done since Open, on this rank.
struct Report {
  struct Count {
    std::string stage;
    std::string what;  // Reads after the number, as in "files resampled".
    int64_t count = 0;
  };
  struct StageTime {
    std::string stage;
    double seconds = 0;  // Summed over threads; sampled where records are tiny.
  };

  // All that was dropped, cut or converted. What Open finds is counted once;
  // what only loading finds, once as a record first loads; and what batching
  // does, as batches are delivered.
  std::vector<Count> counts;
  // The error of each bad record that was skipped.
  std::vector<std::string> skipped;

  // Of the batches delivered. `rows` leaves filler out; `values` and
  // `padding_values` count the elements of those rows in fields with lengths.
  int64_t batches = 0;
  int64_t rows = 0;
  int64_t filler_rows = 0;
  int64_t values = 0;
  int64_t padding_values = 0;

  std::vector<StageTime> stage_times;
  // How long the consumer waited for batches.
  double waited_seconds = 0;

  // What works now, but is likely to go wrong later. Each names its stage.
  std::vector<std::string> warnings = {};

  StorageCounts storage = {};

  // The sum of the counts with this `what`.
  int64_t Total(std::string_view what) const;

  std::string ToString() const;
};

}  // namespace shapeline
