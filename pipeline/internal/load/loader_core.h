#pragma once

#include <cstdint>
#include <memory>

#include "shapeline/pipeline/internal/load/batch_pool.h"
#include "shapeline/pipeline/internal/load/range_control.h"
#include "shapeline/pipeline/internal/open/index_file.h"
#include "shapeline/pipeline/internal/plan/epoch_plan.h"
#include "shapeline/pipeline/internal/records/bad_records.h"
#include "shapeline/pipeline/internal/records/load_counts.h"
#include "shapeline/pipeline/report.h"

namespace shapeline::internal {

class EpochReader;
class ReadAhead;
class Storage;
struct Node;

// What a Loader shares with the ranges that it hands out.
struct LoaderCore {
  static absl::StatusOr<std::shared_ptr<LoaderCore>> Open(
      const Node& root, LoaderOptions options);

  LoaderOptions options;
  bool elastic = false;  // Whether threads may be added on slow storage.
  std::shared_ptr<Storage> storage;
  std::shared_ptr<const Spec> spec;
  std::shared_ptr<const Spec> loaded_spec;  // With what only MapBatch sees.
  std::shared_ptr<const Records> records;
  Index index;
  std::shared_ptr<BatchPool> pool;  // Made by the first range.

  LoaderState state;
  Report report;  // Without `skipped` and `load_counts`.
  std::shared_ptr<LoadCounts> load_counts;
  BadRecords bad_records;
  RangeControl ranges;
  std::weak_ptr<EpochReader> newest_range;
  // That of a range which has ended, and has gone on into the next epoch.
  ProcessLocal<std::shared_ptr<ReadAhead>> read_ahead;

  // The plan of an epoch under the current seed. The last one is kept.
  absl::StatusOr<std::shared_ptr<const EpochPlan>> PlanOf(int64_t epoch);
  std::shared_ptr<const EpochPlan> last_plan;
};

// Adds the counts and warnings of storage.
void AddToReport(const Storage& storage, Report& report);

// Checks the options, and fills in the number of threads.
absl::StatusOr<LoaderOptions> Resolve(LoaderOptions options);

}  // namespace shapeline::internal
