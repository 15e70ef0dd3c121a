#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <utility>
#include <vector>

#include "shapeline/base/thread_pool.h"
#include "shapeline/pipeline/internal/load/batch_pool.h"
#include "shapeline/pipeline/internal/load/loader_core.h"
#include "shapeline/pipeline/internal/load/range_control.h"
#include "shapeline/pipeline/internal/load/read_ahead.h"
#include "shapeline/pipeline/internal/plan/epoch_plan.h"
#include "shapeline/pipeline/internal/records/bad_records.h"
#include "shapeline/pipeline/loader_options.h"
#include "shapeline/pipeline/report.h"

namespace shapeline::internal {

struct LoadedStep {
  absl::Status status;  // Not ok if there is no batch.
  std::shared_ptr<BatchData> batch;
  std::vector<std::pair<int64_t, absl::Status>> bad_records;  // With their ids.
};

inline constexpr int64_t kJobsPerThread = 4;

// How far a loader may run ahead of its consumer.
struct Lookahead {
  Lookahead(const LoaderOptions& options, const Spec& spec);

  // With those that the consumer may hold.
  int64_t batches() const { return (jobs + 1) * steps_per_job + 2; }

  int64_t jobs;
  // Waking a thread takes longer than loading a tiny batch, so a job can be
  // several of those.
  int64_t steps_per_job = 1;
  // Whether the jobs could exceed LoaderOptions::prefetch_bytes.
  bool may_overflow = true;
};

// Loads an epoch's steps ahead of the consumer. Each thread helps with the
// oldest batch that has rows left, or else starts the next.
class Prefetcher {
 public:
  // It starts from the state of `core`, which must outlive it.
  Prefetcher(LoaderCore& core, std::shared_ptr<const EpochPlan> plan,
             std::shared_ptr<ReadAhead> read_ahead);

  // Waits for at most one record on each thread.
  ~Prefetcher();

  // Waits for the next step, of which there must be one. It gives nothing at
  // the deadline, or once the loader is closed. It adds the time spent in each
  // stage, and its own, to `report`.
  std::optional<LoadedStep> Next(const Deadline& deadline, Report& report);

  const std::shared_ptr<ReadAhead>& read_ahead() const { return read_ahead_; }

 private:
  using Clock = std::chrono::steady_clock;

  // Rows that one thread loads.
  struct Task {
    BatchData* batch;
    int64_t first;
    int64_t end;
  };
  struct Job {
    int64_t consumed = 0;
    std::vector<LoadedStep> steps;
    int64_t bytes = 0;
    std::vector<Task> tasks;
    std::atomic<size_t> next_task = 0;
    Clock::time_point started;
    bool open = false;  // To other threads.
    int workers = 0;
    bool done = false;
  };
  struct Worker;

  void Cancel();
  void Work();
  void StartThread();
  // These five are called with the lock.
  int64_t FirstUnloaded() const;
  Job* FindJob(Worker& worker, std::unique_lock<std::mutex>& lock);
  std::unique_ptr<Job> ClaimSteps();
  Job* JobToHelp(size_t most_steps) const;
  void AdaptJobSize(const Job& job);

  void NoteUnplannedRead();
  void PlanJob(Worker& worker, Job& job);
  void AllocateJob(Job& job) const;
  void LoadTask(Worker& worker, const Task& task);
  void Finish(Worker& worker, LoadedStep& step, int64_t consumed);

  const std::shared_ptr<const EpochPlan> plan_;
  const LoaderOptions options_;
  const BadRecords policy_;  // The consumer does the counting.
  const Lookahead lookahead_;
  const std::shared_ptr<BatchPool> pool_;
  const std::shared_ptr<Storage> storage_;
  const std::shared_ptr<ReadAhead> read_ahead_;
  RangeControl& control_;
  std::stop_source stop_;  // For those who wait for storage.
  std::atomic<int> started_threads_ = 0;

  // The consumer's own.
  std::unique_ptr<Job> delivering_;
  size_t delivered_ = 0;

  alignas(64) std::atomic<bool> cancelled_ = false;  // Read for every record.
  alignas(64) std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable ready_;
  int64_t next_consumed_;
  int64_t steps_per_job_ = 1;
  // If not 0, threads start new jobs before they help with any.
  int64_t least_steps_per_job_ = 0;
  bool planning_ = false;
  std::unique_ptr<Job> planned_;           // Laid out, and waiting for room.
  std::deque<std::unique_ptr<Job>> jobs_;  // Loading or loaded, in order.
  int64_t bytes_ = 0;
  std::vector<double> stage_seconds_;
  std::stop_callback<std::function<void()>> on_close_;
  ThreadPool threads_;
};

}  // namespace shapeline::internal
