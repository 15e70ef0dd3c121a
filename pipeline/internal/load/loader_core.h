#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <vector>

#include "shapeline/pipeline/internal/load/prefetcher.h"
#include "shapeline/pipeline/internal/open/index_file.h"
#include "shapeline/pipeline/internal/plan/epoch_plan.h"
#include "shapeline/pipeline/report.h"

namespace shapeline::internal {

class Delivery;
struct Node;

// What a Loader shares with the ranges that it hands out.
struct LoaderCore {
  LoaderOptions options;
  std::shared_ptr<const Spec> spec;
  std::shared_ptr<const Records> records;
  Index index;
  std::shared_ptr<BatchPool> pool;

  LoaderState state;
  Report report;
  std::vector<double> stage_seconds;
  std::set<int64_t> skipped_ids;
  // Counts NextEpoch and Resume, each of which ends the ranges before it.
  int64_t generation = 0;
  std::weak_ptr<Delivery> newest_range;

  // The plan of an epoch under the current seed. The last one is kept.
  absl::StatusOr<std::shared_ptr<const EpochPlan>> PlanOf(int64_t epoch);

 private:
  std::shared_ptr<const EpochPlan> last_plan_;
};

// Opens a graph.
absl::StatusOr<std::shared_ptr<LoaderCore>> OpenGraph(const Node& root,
                                                      LoaderOptions options);

// Checks the options, and fills in the number of threads.
absl::StatusOr<LoaderOptions> Resolve(LoaderOptions options);

// Lists a record that failed to load as skipped; or, if that is one too many,
// returns its error.
absl::Status SkipBad(const absl::Status& error, const LoaderOptions& options,
                     Report& report);

}  // namespace shapeline::internal
