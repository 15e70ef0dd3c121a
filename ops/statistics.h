#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/dataset.h"

namespace shapeline {

// One entry for each feature, which is a place along a field's last axis, or a
// single entry for all values.
struct Statistics {
  std::vector<double> mean = {};
  std::vector<double> stddev = {};
  // How many values each entry was fitted to, or 0 if it was not.
  int64_t count = 0;

  bool operator==(const Statistics&) const = default;
};

struct FitStatisticsOptions {
  // Otherwise one mean and one deviation for all values, as for a waveform.
  bool per_feature = true;
  // How the dataset is opened. Its `progress` also hears of the records read.
  LoaderOptions loader = {};
};

// Reads an f32 field of every record of an unbatched dataset. Each value counts
// once, so long records weigh more, and padding does not count. The deviation
// is the population's. Every rank reads all, and gets the same bits.
absl::StatusOr<Statistics> FitStatistics(
    const Dataset& dataset, std::string_view field,
    const FitStatisticsOptions& options = {}, Where where = Where::current());

// Writes JSON that loads as the same bits, whole or not at all.
absl::Status SaveStatistics(const std::string& path,
                            const Statistics& statistics);
absl::StatusOr<Statistics> LoadStatistics(const std::string& path);

}  // namespace shapeline
