#include "shapeline/pipeline/internal/load/prefetcher.h"

#include <algorithm>
#include <optional>

#include "shapeline/base/errors.h"
#include "shapeline/pipeline/internal/load/collate.h"
#include "shapeline/pipeline/internal/load/load_run.h"
#include "shapeline/pipeline/internal/open/open_context.h"
#include "shapeline/storage/internal/storage.h"

namespace shapeline::internal {

namespace {

// Where adjacent rows are cut from one record, such as a file's frames, threads
// that shared them would each compute that record, or wait for it. This gives
// the steps that hold several whole records, or 0 if rows are not like that.
int64_t StepsForSeveralRecords(const EpochPlan& plan, int64_t most_steps) {
  constexpr int64_t kRecords = 8;
  constexpr int64_t kMostRows = 8192;
  const Records& records = plan.records();
  if (records.count == 0 || records.keys(0).positions.rank() == 0) return 0;
  Scratch planning(Purpose::kPlan, plan.context());
  most_steps = std::min(most_steps, plan.schedule().size());
  std::pair<uint64_t, int64_t> next = {0, -1};  // A source, and an id in it.
  int64_t sources = 0;
  int64_t rows = 0;
  int64_t steps = 0;
  while (steps < most_steps && sources <= kRecords && rows < kMostRows) {
    RowPlan batch;
    plan.schedule().Rows(planning, steps++, batch);
    for (const Visit& visit : batch.visits) {
      const uint64_t source = records.keys(visit.id).Hash(0);
      if (next != std::pair(source, visit.id)) ++sources;
      next = {source, visit.id + 1};
      if (++rows == kMostRows || sources > kRecords) break;
    }
  }
  return rows >= 2 * sources ? steps : 0;
}

}  // namespace

Lookahead::Lookahead(const LoaderOptions& options, const Spec& spec)
    : jobs(kJobsPerThread * options.threads) {
  constexpr double kMostJobBytes = 2 << 20;
  constexpr double kMostSteps = 64;
  double most_bytes = 1;  // The bounds of axes can overflow an integer.
  for (const FieldSpec& field : spec.fields) {
    auto bytes = static_cast<double>(ElementBytes(field.dtype));
    for (const Axis& axis : field.axes)
      bytes *= static_cast<double>(axis.max());
    most_bytes += bytes;
  }
  const double job_bytes = static_cast<double>(options.prefetch_bytes) /
                           static_cast<double>(jobs + 1);
  may_overflow = most_bytes > job_bytes;
  steps_per_job = static_cast<int64_t>(std::clamp(
      std::min(job_bytes, kMostJobBytes) / most_bytes, 1.0, kMostSteps));
}

struct Prefetcher::Worker {
  Worker(const EpochPlan& plan, int stages, const std::atomic<bool>& cancelled)
      : clock(stages),
        planning(Purpose::kPlan, plan.context()),
        loading(Purpose::kLoad, plan.context(), {&clock, &cancelled, nullptr}) {
  }

  StageClock clock;
  Scratch planning;
  Scratch loading;
  std::optional<bool> loads_by_runs;
};

Prefetcher::Prefetcher(LoaderCore& core, std::shared_ptr<const EpochPlan> plan,
                       std::shared_ptr<ReadAhead> read_ahead)
    : plan_(std::move(plan)),
      options_(core.options),
      policy_(options_),
      lookahead_(options_, plan_->spec()),
      pool_(core.pool),
      storage_(core.storage),
      read_ahead_(std::move(read_ahead)),
      control_(core.ranges),
      next_consumed_(core.state.consumed),
      stage_seconds_(core.report.stage_times.size()),
      on_close_(control_.closing(), [this] { Cancel(); }),
      threads_(
          std::max(options_.threads, core.elastic ? kMostWorkingThreads : 1)) {
  // A plan that fails does so again in its step, which reports it.
  least_steps_per_job_ =
      Guard([this]() -> absl::StatusOr<int64_t> {
        return StepsForSeveralRecords(*plan_, lookahead_.steps_per_job);
      }).value_or(0);
  steps_per_job_ = std::max<int64_t>(least_steps_per_job_, 1);
  try {
    for (int i = 0; i < options_.threads; ++i) StartThread();
  } catch (...) {
    Cancel();
    throw;
  }
}

void Prefetcher::StartThread() {
  if (started_threads_++ >= threads_.threads()) return;
  threads_.Submit([this, running = std::make_shared<RangeControl::Running>(
                             control_)] { Work(); });
}

Prefetcher::~Prefetcher() { Cancel(); }

void Prefetcher::Cancel() {
  std::unique_lock lock(mutex_);
  cancelled_ = true;
  work_.notify_all();
  ready_.notify_all();
  lock.unlock();
  stop_.request_stop();
}

std::optional<LoadedStep> Prefetcher::Next(const Deadline& deadline,
                                           Report& report) {
  if (delivering_ == nullptr || delivered_ == delivering_->steps.size()) {
    delivering_.reset();
    const Clock::time_point start = Clock::now();
    std::unique_lock lock(mutex_);
    const bool ready = WaitUntil(ready_, lock, deadline, [this] {
      return cancelled_ || (!jobs_.empty() && jobs_.front()->done);
    });
    report.waited_seconds +=
        std::chrono::duration<double>(Clock::now() - start).count();
    if (!ready || cancelled_) return std::nullopt;
    delivering_ = std::move(jobs_.front());
    delivered_ = 0;
    jobs_.pop_front();
    bytes_ -= delivering_->bytes;
    for (size_t i = 0; i < stage_seconds_.size(); ++i) {
      report.stage_times[i].seconds += std::exchange(stage_seconds_[i], 0);
    }
    lock.unlock();
    work_.notify_one();
  }
  return std::move(delivering_->steps[delivered_++]);
}

void Prefetcher::Work() {
  const StorageScope scope(storage_, stop_.get_token(),
                           &read_ahead_->fetcher());
  Worker worker(*plan_, static_cast<int>(stage_seconds_.size()), cancelled_);
  std::unique_lock lock(mutex_);
  while (Job* job = FindJob(worker, lock)) {
    if (!job->open && read_ahead_->active()) {
      const int64_t first = FirstUnloaded();
      lock.unlock();
      read_ahead_->Advance(
          first, job->consumed + std::ssize(job->steps) * plan_->stride());
      lock.lock();
    }
    job->open = true;
    ++job->workers;
    lock.unlock();
    work_.notify_one();  // There may be more to do.
    for (size_t task = job->next_task++; task < job->tasks.size();
         task = job->next_task++) {
      LoadTask(worker, job->tasks[task]);
      if (std::exchange(scope.requests, 0) > 0) NoteUnplannedRead();
    }
    lock.lock();
    for (size_t i = 0; i < stage_seconds_.size(); ++i) {
      stage_seconds_[i] += std::exchange(worker.clock.seconds()[i], 0);
    }
    if (--job->workers > 0 || cancelled_) continue;
    lock.unlock();
    for (int64_t i = 0; i < std::ssize(job->steps); ++i) {
      Finish(worker, job->steps[i], job->consumed + i * plan_->stride());
    }
    lock.lock();
    AdaptJobSize(*job);
    job->done = true;
    if (job != jobs_.front().get()) continue;
    lock.unlock();  // Or the consumer would wake only to wait for the lock.
    ready_.notify_one();
    lock.lock();
  }
}

int64_t Prefetcher::FirstUnloaded() const {
  return (*std::ranges::find(jobs_, false, &Job::done))->consumed;
}

void Prefetcher::NoteUnplannedRead() {
  if (!storage_->client().slow()) return;
  // Read-ahead needs some requests to notice that storage is slow.
  if (!read_ahead_->Wake() || started_threads_ >= threads_.threads()) return;
  // What the plan cannot name is overlapped by threads.
  Guard([this] {
    StartThread();
    return absl::OkStatus();
  }).IgnoreError();
}

Prefetcher::Job* Prefetcher::FindJob(Worker& worker,
                                     std::unique_lock<std::mutex>& lock) {
  while (!cancelled_) {
    if (Job* job = JobToHelp(least_steps_per_job_ > 0 ? 0 : 1)) return job;
    const bool steps_left = next_consumed_ < plan_->schedule().size();
    const bool room = std::ssize(jobs_) < lookahead_.jobs;
    if (!lookahead_.may_overflow && steps_left && room) {
      Job& job = *jobs_.emplace_back(ClaimSteps());
      lock.unlock();
      PlanJob(worker, job);
      AllocateJob(job);
      lock.lock();
      return &job;
    }
    // Otherwise a job's size must be known before it may start.
    if (lookahead_.may_overflow && steps_left && planned_ == nullptr &&
        !planning_) {
      planning_ = true;
      std::unique_ptr<Job> job = ClaimSteps();
      lock.unlock();
      PlanJob(worker, *job);
      if (job->steps[0].status.ok()) job->bytes = job->steps[0].batch->bytes();
      lock.lock();
      planned_ = std::move(job);
      planning_ = false;
      continue;
    }
    if (planned_ != nullptr &&
        (jobs_.empty() ||
         (room && bytes_ + planned_->bytes <= options_.prefetch_bytes))) {
      Job& job = *jobs_.emplace_back(std::move(planned_));
      bytes_ += job.bytes;
      lock.unlock();
      AllocateJob(job);
      lock.lock();
      return &job;
    }
    if (Job* job = JobToHelp(lookahead_.steps_per_job)) return job;
    work_.wait(lock);
  }
  return nullptr;
}

std::unique_ptr<Prefetcher::Job> Prefetcher::ClaimSteps() {
  auto job = std::make_unique<Job>();
  job->consumed = next_consumed_;
  job->started = Clock::now();
  job->steps.resize(std::min(steps_per_job_, plan_->StepsFrom(next_consumed_)));
  next_consumed_ += std::ssize(job->steps) * plan_->stride();
  return job;
}

Prefetcher::Job* Prefetcher::JobToHelp(size_t most_steps) const {
  for (const std::unique_ptr<Job>& job : jobs_) {
    if (job->open && job->steps.size() <= most_steps &&
        job->next_task < job->tasks.size()) {
      return job.get();
    }
  }
  return nullptr;
}

void Prefetcher::AdaptJobSize(const Job& job) {
  constexpr std::chrono::microseconds kAim{400};
  const Clock::duration took =
      std::max(Clock::now() - job.started, Clock::duration(1));
  steps_per_job_ = std::clamp<int64_t>(
      kAim * std::ssize(job.steps) / took,
      std::max<int64_t>(least_steps_per_job_, 1),
      std::min(4 * steps_per_job_, lookahead_.steps_per_job));
}

void Prefetcher::PlanJob(Worker& worker, Job& job) {
  int64_t consumed = job.consumed;
  for (LoadedStep& step : job.steps) {
    step.status = Guard([&] {
      step.batch = pool_->Take();
      plan_->LayOutStep(worker.planning, consumed, *step.batch);
      return absl::OkStatus();
    });
    consumed += plan_->stride();
  }
}

void Prefetcher::AllocateJob(Job& job) const {
  constexpr int64_t kMostRows = 256;
  const int64_t shares = job.steps.size() > 1 ? 1 : 8 * options_.threads;
  for (LoadedStep& step : job.steps) {
    if (!step.status.ok()) continue;
    step.status = Guard([&] {
      Allocate(*step.batch);
      const int64_t rows = std::ssize(step.batch->plan.visits);
      const int64_t run = std::clamp<int64_t>(rows / shares, 1, kMostRows);
      for (int64_t first = 0; first < rows; first += run) {
        job.tasks.push_back(
            {step.batch.get(), first, std::min(first + run, rows)});
      }
      return absl::OkStatus();
    });
    if (!step.status.ok())
      step.status = WithContext(plan_->stage(), step.status);
  }
}

void Prefetcher::LoadTask(Worker& worker, const Task& task) {
  if (!worker.loads_by_runs) {
    worker.loads_by_runs = LoadsByRuns(worker.loading, *task.batch);
  }
  if (*worker.loads_by_runs) {
    worker.clock.BeginRecord();
    // A failure has wasted work, so this epoch does not risk another.
    worker.loads_by_runs =
        LoadRun(worker.loading, *task.batch, task.first, task.end);
    worker.clock.EndRecord();
    if (*worker.loads_by_runs) return;
  }
  for (int64_t row = task.first; row < task.end; ++row) {
    if (worker.loading.cancelled()) return;
    worker.clock.BeginRecord();
    LoadVisit(worker.loading, *task.batch, row);
    worker.clock.EndRecord();
  }
}

void Prefetcher::Finish(Worker& worker, LoadedStep& step, int64_t consumed) {
  if (!step.status.ok()) return;
  BatchData& batch = *step.batch;
  step.status = Guard([&] {
    for (const auto& [row, error] : batch.errors) {
      if (policy_.IsFatal(error)) return error;
      // A record that only lent itself as filler is another batch's to report.
      if (batch.plan.packed || row < batch.plan.real_rows) {
        step.bad_records.emplace_back(batch.plan.visits[row].id, error);
      }
    }
    if (!step.bad_records.empty() && options_.skip_bad == 0) {
      return absl::OkStatus();  // The consumer will stop here.
    }
    if (!AddFiller(batch, true)) {
      SL_RETURN_IF_ERROR(BorrowFiller(*plan_, consumed, worker.planning,
                                      worker.loading, batch, policy_));
    }
    return FinishBatch(worker.loading, batch);
  });
}

}  // namespace shapeline::internal
