#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "shapeline/pipeline/op.h"
#include "shapeline/pipeline/report.h"

namespace shapeline::internal {

// What kernels find only as records load. A record counts once, however many
// epochs or parts load it. Thread-safe.
class LoadCounts {
 public:
  // `stage` is an index into Report::stage_times.
  void Add(int stage, int64_t id, const Counts& counts);

  // For what keeps its own counts. AddTo calls it.
  void AddSource(std::function<void(Report&)> add_to);

  void AddTo(Report& report) const;

 private:
  struct Tally {
    std::vector<bool> counted;  // By id.
    int64_t total = 0;
  };

  mutable std::mutex mutex_;
  std::map<std::pair<int, std::string>, Tally> tallies_;
  std::vector<std::function<void(Report&)>> sources_;
};

}  // namespace shapeline::internal
