#include "shapeline/pipeline/internal/records/load_counts.h"

namespace shapeline::internal {

void LoadCounts::Add(int stage, int64_t id, const Counts& counts) {
  for (const auto& [what, count] : counts.totals()) {
    const std::lock_guard lock(mutex_);
    auto& [counted, total] = tallies_[{stage, what}];
    if (id >= std::ssize(counted)) counted.resize(id + 1);
    if (!counted[id]) total += count;
    counted[id] = true;
  }
}

void LoadCounts::AddSource(std::function<void(Report&)> add_to) {
  const std::lock_guard lock(mutex_);
  sources_.push_back(std::move(add_to));
}

void LoadCounts::AddTo(Report& report) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [key, tally] : tallies_) {
    report.counts.push_back(
        {report.stage_times[key.first].stage, key.second, tally.total});
  }
  for (const auto& add_to : sources_) add_to(report);
}

}  // namespace shapeline::internal
