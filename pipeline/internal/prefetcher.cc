#include "shapeline/pipeline/internal/prefetcher.h"

#include <algorithm>

#include "shapeline/pipeline/internal/collate.h"
#include "shapeline/pipeline/internal/errors.h"

namespace shapeline::internal {

std::shared_ptr<BatchData> BatchPool::Take() {
  std::unique_ptr<BatchData> batch;
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    batch = std::move(idle_.back());
    idle_.pop_back();
  }
  if (batch == nullptr) batch = std::make_unique<BatchData>();
  return {batch.release(), [weak = weak_from_this()](BatchData* released) {
            std::unique_ptr<BatchData> owned(released);
            const std::shared_ptr<BatchPool> pool = weak.lock();
            if (pool == nullptr) return;
            owned->epoch.reset();
            const std::lock_guard lock(pool->mutex_);
            if (pool->idle_.size() < pool->capacity_) {
              pool->idle_.push_back(std::move(owned));
            }
          }};
}

struct Prefetcher::Worker {
  Worker(const EpochPlan& plan, int stages)
      : clock(stages),
        planning(Purpose::kPlan, plan.context()),
        loading(Purpose::kLoad, plan.context(), &clock) {}

  StageClock clock;
  Scratch planning;
  Scratch loading;
  BatchData other_rank;
};

Prefetcher::Prefetcher(std::shared_ptr<const EpochPlan> plan, int64_t consumed,
                       const LoaderOptions& options,
                       std::shared_ptr<BatchPool> pool, int stages)
    : plan_(std::move(plan)),
      options_(options),
      pool_(std::move(pool)),
      next_consumed_(consumed),
      stage_seconds_(stages) {
  for (int i = 0; i < options.threads; ++i) {
    try {
      threads_.emplace_back([this] { Work(); });
    } catch (const std::system_error&) {
      if (threads_.empty()) throw;
      break;  // Fewer threads give the same batches.
    }
  }
}

Prefetcher::~Prefetcher() {
  const std::lock_guard lock(mutex_);
  cancelled_ = true;
  work_.notify_all();
}

LoadedStep Prefetcher::Next(std::vector<double>& stage_seconds) {
  std::unique_lock lock(mutex_);
  ready_.wait(lock, [this] { return !jobs_.empty() && jobs_.front()->done; });
  const std::unique_ptr<Job> job = std::move(jobs_.front());
  jobs_.pop_front();
  bytes_ -= job->bytes;
  for (size_t i = 0; i < stage_seconds.size(); ++i) {
    stage_seconds[i] += std::exchange(stage_seconds_[i], 0);
  }
  lock.unlock();
  work_.notify_one();
  return std::move(job->step);
}

void Prefetcher::Work() {
  Worker worker(*plan_, static_cast<int>(stage_seconds_.size()));
  std::unique_lock lock(mutex_);
  while (Job* job = FindJob(worker, lock)) {
    ++job->workers;
    lock.unlock();
    work_.notify_one();  // There may be more to do.
    LoadRows(worker, *job);
    lock.lock();
    for (size_t i = 0; i < stage_seconds_.size(); ++i) {
      stage_seconds_[i] += std::exchange(worker.clock.seconds()[i], 0);
    }
    if (--job->workers > 0 || cancelled_) continue;
    lock.unlock();
    Finish(worker, *job);
    lock.lock();
    job->done = true;
    if (job == jobs_.front().get()) ready_.notify_one();
  }
}

Prefetcher::Job* Prefetcher::FindJob(Worker& worker,
                                     std::unique_lock<std::mutex>& lock) {
  while (!cancelled_) {
    if (planned_ != nullptr &&
        (jobs_.empty() ||
         (std::ssize(jobs_) < MostAhead(options_) &&
          bytes_ + planned_->bytes <= options_.prefetch_bytes))) {
      Job& job = *jobs_.emplace_back(std::move(planned_));
      bytes_ += job.bytes;
      lock.unlock();  // Until it has rows, no other thread joins the job.
      if (job.step.status.ok()) {
        job.step.status = Guard([&] {
          Allocate(*job.step.batch);
          return absl::OkStatus();
        });
      }
      lock.lock();
      if (job.step.status.ok())
        job.rows = std::ssize(job.step.batch->plan.visits);
      return &job;
    }
    if (planned_ == nullptr && !planning_ &&
        next_consumed_ < plan_->schedule().size()) {
      planning_ = true;
      const int64_t consumed = next_consumed_;
      next_consumed_ += plan_->stride();
      lock.unlock();
      std::unique_ptr<Job> job = PlanJob(worker, consumed);
      lock.lock();
      planned_ = std::move(job);
      planning_ = false;
      continue;
    }
    for (const std::unique_ptr<Job>& job : jobs_) {
      if (job->next_row < job->rows) return job.get();
    }
    work_.wait(lock);
  }
  return nullptr;
}

std::unique_ptr<Prefetcher::Job> Prefetcher::PlanJob(Worker& worker,
                                                     int64_t consumed) {
  auto job = std::make_unique<Job>();
  job->consumed = consumed;
  job->step.status = Guard([&] {
    job->step.batch = pool_->Take();
    plan_->LayOutStep(worker.planning, consumed, *job->step.batch,
                      worker.other_rank);
    job->bytes = job->step.batch->bytes();
    return absl::OkStatus();
  });
  return job;
}

void Prefetcher::LoadRows(Worker& worker, Job& job) {
  const int64_t run = std::max<int64_t>(job.rows / 4 / options_.threads, 1);
  for (int64_t first = job.next_row.fetch_add(run); first < job.rows;
       first = job.next_row.fetch_add(run)) {
    for (int64_t row = first; row < std::min(first + run, job.rows); ++row) {
      if (cancelled_.load(std::memory_order_relaxed)) return;
      worker.clock.BeginRecord();
      LoadRow(worker.loading, *job.step.batch, row);
      worker.clock.EndRecord();
    }
  }
}

void Prefetcher::Finish(Worker& worker, Job& job) {
  LoadedStep& step = job.step;
  if (!step.status.ok()) return;
  BatchData& batch = *step.batch;
  step.status = Guard([&] {
    for (const auto& [row, error] : batch.faults) {
      // A record that only lent itself as filler is another batch's to report.
      if (row < batch.plan.real_rows) {
        step.bad_records.emplace_back(batch.plan.visits[row].id, error);
      }
    }
    if (!step.bad_records.empty() && options_.skip_bad == 0) {
      return absl::OkStatus();  // The consumer will stop here.
    }
    if (!AddFiller(batch, true)) {
      SL_RETURN_IF_ERROR(plan_->Substitute(worker.planning, worker.loading,
                                           job.consumed, cancelled_, batch));
    }
    batch.AddTotalsTo(batch);
    return absl::OkStatus();
  });
}

}  // namespace shapeline::internal
