#include "shapeline/pipeline/internal/load/read_ahead.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/storage/internal/storage.h"

namespace shapeline::internal {
namespace {

constexpr int64_t kMostRecordsAhead = 1 << 16;
// After so many records in memory, walking on would only cost time.
constexpr int64_t kMostRecordsWithoutReads = 1 << 12;
// What is fetched for an epoch that never comes is wasted.
constexpr int64_t kShareOfNextEpoch = 16;

// Between two members of a tar there are headers and padding. A window's runs
// may also have unused members and records.
constexpr int64_t kGapInStep = 2 << 10;
constexpr int64_t kGapInWindow = 256 << 10;

// The time that an epoch takes, even if it was resumed with other ranks.
int64_t Duration(const EpochPlan& plan) {
  return plan.StepsFrom(0) * plan.stride() + plan.stride();
}

}  // namespace

struct ReadAhead::Walk {
  Walk(std::shared_ptr<const EpochPlan> plan, int64_t start)
      : plan(std::move(plan)),
        start(start),
        planning(Purpose::kPlan, this->plan->context()),
        loading(Purpose::kLoad, this->plan->context()) {}

  std::shared_ptr<const EpochPlan> plan;
  int64_t start;  // A time.
  Scratch planning;
  Scratch loading;  // For paths.
  BatchData batch;
};

ReadAhead::ReadAhead(std::shared_ptr<Storage> storage,
                     std::shared_ptr<const EpochPlan> plan, int64_t consumed,
                     const std::stop_token& closing)
    : storage_(std::move(storage)),
      fetcher_(storage_, storage_->client()),
      on_close_(closing, [this] { fetcher_.Stop(); }),
      plan_(std::move(plan)),
      walk_(std::make_shared<Walk>(plan_, 0)),
      next_time_(consumed) {}

bool ReadAhead::active() const {
  const Client& client = storage_->client();
  // Once it has fetched something, it must go on to release that.
  return client.options().read_ahead_bytes > 0 &&
         (fetcher_.holds_blocks() ||
          (client.slow() && without_reads_ < kMostRecordsWithoutReads));
}

bool ReadAhead::Wake() {
  without_reads_ = 0;
  return advanced_ || storage_->client().options().read_ahead_bytes == 0;
}

void ReadAhead::Advance(int64_t first, int64_t end) {
  first += epoch_start_;
  end += epoch_start_;
  fetcher_.Release(first);
  advanced_ = true;
  // A thread waits for another's walk only if that has its own reads to list.
  std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock && fetched_until_ >= end) return;
  if (!lock) lock.lock();
  if (next_time_ < first) {
    next_time_ = first;
    groups_.clear();
  }
  for (; !ahead_.empty() && ahead_.front().time < end; ahead_.pop_front()) {
    records_ahead_ -= ahead_.front().records;
    ranges_ahead_ -= ahead_.front().ranges;
  }
  // Whatever fails here fails again when it is loaded.
  Guard([&] {
    while (WantsMore(end) && WalkStep()) {
    }
    return absl::OkStatus();
  }).IgnoreError();
}

bool ReadAhead::WantsMore(int64_t end) const {
  const Client& client = storage_->client();
  if (!client.slow() || without_reads_ >= kMostRecordsWithoutReads ||
      StorageScope::Current()->stop().stop_requested()) {
    return false;
  }
  // One span completes the windows in use, and another those that follow.
  const int64_t span = plan_->schedule().locality().span;
  if (next_time_ < end + 2 * span) return true;
  return span == 0 && records_ahead_ < kMostRecordsAhead &&
         ranges_ahead_ < int64_t{4} * client.concurrency();
}

bool ReadAhead::WalkStep() {
  if (walk_->plan == plan_ &&
      next_time_ - epoch_start_ >= plan_->schedule().size()) {
    FetchGroupsBefore(kUnbounded);
    fetched_until_ = next_time_ = epoch_start_ + Duration(*plan_);
    if (next_plan_ == nullptr) next_plan_ = plan_->OfNextEpoch();
    walk_ = std::make_shared<Walk>(next_plan_, next_time_);
  }
  const EpochPlan& plan = *walk_->plan;
  const int64_t consumed = next_time_ - walk_->start;
  if (&plan != plan_.get() &&
      consumed + plan.stride() > plan.schedule().size() / kShareOfNextEpoch) {
    return false;
  }
  plan.PlanShare(walk_->planning, consumed, walk_->batch);
  const RowPlan& rows = walk_->batch.plan;
  const int64_t time = std::exchange(next_time_, next_time_ + plan.stride());
  records_ahead_ += std::ssize(rows.visits);
  ahead_.push_back({time, std::ssize(rows.visits), 0});
  for (size_t row = 0; row < rows.visits.size(); ++row) {
    ListReads(rows.visits[row], rows.windows.empty() ? -1 : rows.windows[row],
              time);
  }
  const int64_t complete = next_time_ - plan.schedule().locality().span;
  FetchGroupsBefore(complete);
  fetched_until_ = complete;
  return true;
}

void ReadAhead::ListReads(const Visit& visit, int64_t window, int64_t time) {
  std::vector<FileRange> reads;
  FileList list;
  list.reads = &reads;
  for (const ColumnPtr& column : walk_->plan->records().columns) {
    column->provenance()->ListFiles(walk_->loading, visit, {}, list);
  }
  ++without_reads_;
  for (FileRange& read : reads) {
    std::optional<FileRange> located = storage_->Locate(std::move(read));
    if (!located) continue;
    without_reads_ = 0;
    Group& group = groups_[window];
    if (group.ranges.empty()) {
      group.need = {time, time, window < 0 ? kGapInStep : kGapInWindow};
    }
    group.need.until = time;
    group.ranges.push_back(*std::move(located));
    ++ahead_.back().ranges;
    ++ranges_ahead_;
  }
}

void ReadAhead::FetchGroupsBefore(int64_t time) {
  const int64_t streams = plan_->schedule().locality().streams;
  const int64_t own_streams = streams / std::gcd(streams, plan_->stride());
  for (auto entry = groups_.begin(); entry != groups_.end();) {
    Group& group = entry->second;
    if (group.need.from >= time) {
      ++entry;
      continue;
    }
    const int64_t bytes = fetcher_.Add(std::move(group.ranges), group.need);
    fetcher_.RaiseLimit(2 * own_streams * bytes);
    entry = groups_.erase(entry);
  }
}

bool ReadAhead::EnterNextEpoch(const EpochPlan& plan) {
  if (next_plan_ == nullptr || next_plan_->start() != plan.start())
    return false;
  epoch_start_ += Duration(*plan_);
  plan_ = std::exchange(next_plan_, nullptr);
  return true;
}

}  // namespace shapeline::internal
