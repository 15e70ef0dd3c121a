#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include "shapeline/pipeline/internal/plan/epoch_plan.h"
#include "shapeline/storage/internal/requests/fetcher.h"

namespace shapeline::internal {

// Walks the plan ahead of the threads that load, and has the bytes fetched that
// they will read. It rests while storage is fast. Steps are named as in
// EpochPlan.
class ReadAhead {
 public:
  ReadAhead(std::shared_ptr<Storage> storage,
            std::shared_ptr<const EpochPlan> plan, int64_t consumed,
            const std::stop_token& closing);

  Fetcher& fetcher() { return fetcher_; }

  // These three are for the threads that load.
  bool active() const;
  // All steps before `first` are loaded, and those before `end` have started.
  void Advance(int64_t first, int64_t end);
  // After a slow read that was not fetched ahead. Returns whether the walk was
  // under way already, so that it cannot have known of that read.
  bool Wake();

  // These two are for when the epoch is loaded. Null unless the walk has gone
  // on into the next.
  const std::shared_ptr<const EpochPlan>& next_plan() const {
    return next_plan_;
  }
  // False if it has not gone on into this one.
  bool EnterNextEpoch(const EpochPlan& plan);

 private:
  // Ranges that are fetched together: those of a step, or of a window of a
  // shard-local order.
  struct Group {
    std::vector<FileRange> ranges;
    Fetcher::Need need;
  };
  struct Walked {
    int64_t time;
    int64_t records;
    int64_t ranges;
  };
  struct Walk;

  bool WantsMore(int64_t end) const;
  // False at the end of what may be walked.
  bool WalkStep();
  void ListReads(const Visit& visit, int64_t window, int64_t time);
  void FetchGroupsBefore(int64_t time);

  const std::shared_ptr<Storage> storage_;
  Fetcher fetcher_;
  std::stop_callback<std::function<void()>> on_close_;

  // How many records in a row had nothing to read.
  std::atomic<int64_t> without_reads_ = 0;
  // Time counts the batches of all epochs. What is read before this has been
  // handed to the fetcher.
  std::atomic<int64_t> fetched_until_ = 0;
  std::atomic<bool> advanced_ = false;

  std::mutex mutex_;
  std::shared_ptr<const EpochPlan> plan_;
  std::shared_ptr<const EpochPlan> next_plan_;
  int64_t epoch_start_ = 0;  // A time.
  std::shared_ptr<Walk> walk_;
  int64_t next_time_;
  std::map<int64_t, Group> groups_;  // Those that may still grow.
  std::deque<Walked> ahead_;
  int64_t records_ahead_ = 0;
  int64_t ranges_ahead_ = 0;
};

}  // namespace shapeline::internal
