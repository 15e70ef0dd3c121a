#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "shapeline/pipeline/internal/epoch_plan.h"
#include "shapeline/pipeline/loader_options.h"

namespace shapeline::internal {

// Batches whose memory returns here when their last handle goes. Thread-safe.
class BatchPool : public std::enable_shared_from_this<BatchPool> {
 public:
  explicit BatchPool(size_t capacity) : capacity_(capacity) {}

  std::shared_ptr<BatchData> Take();

 private:
  const size_t capacity_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<BatchData>> idle_;
};

struct LoadedStep {
  absl::Status status;  // Not ok if there is no batch.
  std::shared_ptr<BatchData> batch;
  std::vector<std::pair<int64_t, absl::Status>> bad_records;  // With their ids.
};

// Loads an epoch's steps ahead of the consumer. Each thread takes a batch of
// its own while there is room, and otherwise helps with the oldest.
class Prefetcher {
 public:
  Prefetcher(std::shared_ptr<const EpochPlan> plan, int64_t consumed,
             const LoaderOptions& options, std::shared_ptr<BatchPool> pool,
             int stages);

  // Waits for at most one record on each thread.
  ~Prefetcher();

  // Waits for the next step, of which there must be one, and adds the time
  // spent in each stage since the last call to `stage_seconds`.
  LoadedStep Next(std::vector<double>& stage_seconds);

  static int MostAhead(const LoaderOptions& options) {
    return 4 * options.threads;
  }

 private:
  struct Job {
    LoadedStep step;
    int64_t consumed = 0;
    int64_t bytes = 0;
    int64_t rows = 0;
    std::atomic<int64_t> next_row = 0;
    int workers = 0;
    bool done = false;
  };
  struct Worker;

  void Work();
  std::unique_ptr<Job> PlanJob(Worker& worker, int64_t consumed);
  Job* FindJob(Worker& worker, std::unique_lock<std::mutex>& lock);
  void LoadRows(Worker& worker, Job& job);
  void Finish(Worker& worker, Job& job);

  const std::shared_ptr<const EpochPlan> plan_;
  const LoaderOptions options_;
  const std::shared_ptr<BatchPool> pool_;

  std::atomic<bool> cancelled_ = false;
  std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable ready_;
  int64_t next_consumed_;
  bool planning_ = false;
  std::unique_ptr<Job> planned_;           // Laid out, and waiting for room.
  std::deque<std::unique_ptr<Job>> jobs_;  // Loading or loaded, in order.
  int64_t bytes_ = 0;
  std::vector<double> stage_seconds_;
  std::vector<std::jthread> threads_;
};

}  // namespace shapeline::internal
