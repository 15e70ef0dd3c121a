#pragma once

#include <cstdint>

#include "shapeline/pipeline/internal/graph/node.h"
#include "shapeline/pipeline/internal/open/index_file.h"
#include "shapeline/pipeline/internal/records/bad_records.h"
#include "shapeline/pipeline/internal/records/load_counts.h"
#include "shapeline/pipeline/internal/records/records.h"
#include "shapeline/pipeline/report.h"

namespace shapeline::internal {

struct OpenedGraph {
  Records records;
  Spec spec;  // With the data's own bounds.
  uint64_t options_fingerprint = 0;
  Index index;
  BadRecords bad_records;
  Report report;
  std::shared_ptr<LoadCounts> load_counts;
};

// Opens each stage once, however many others use it. `options` have their
// number of threads, and it runs in a StorageScope.
absl::StatusOr<OpenedGraph> OpenGraph(const Node& root,
                                      const LoaderOptions& options,
                                      bool elastic);

}  // namespace shapeline::internal
