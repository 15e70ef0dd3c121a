#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/base/thread_pool.h"
#include "shapeline/pipeline/internal/load/prefetcher.h"
#include "shapeline/pipeline/internal/load/reporting.h"
#include "shapeline/pipeline/stream/stream_graph.h"
#include "shapeline/storage/internal/requests/scope.h"

namespace shapeline {
namespace internal {
namespace {

Report ReportOf(StreamCore& core) {
  const std::lock_guard lock(core.report_mutex);
  Report report = core.report;
  report.skipped = core.bad_records.messages();
  AddToReport(*core.storage, report);
  // Only Map and Filter keep time.
  std::erase_if(report.stage_times, [](const Report::StageTime& time) {
    return time.seconds == 0;
  });
  return report;
}

// The end of the chain, where batches and bad records wait for the consumer.
class OutputQueue final : public Sink {
 public:
  explicit OutputQueue(const LoaderOptions& options) : options_(options) {}

  bool Push(StreamItem item) override {
    const int64_t bytes = BytesOf(item);
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] {
      return closed_ || items_.empty() ||
             (std::ssize(items_) < kJobsPerThread * options_.threads &&
              bytes_ + bytes <= options_.prefetch_bytes);
    });
    if (closed_) return false;
    bytes_ += bytes;
    items_.push_back(std::move(item));
    changed_.notify_all();
    return true;
  }

  void Finish() override { Close(absl::OkStatus()); }

  // Only the first call counts.
  void Close(absl::Status status) {
    const std::lock_guard lock(mutex_);
    if (!std::exchange(closed_, true)) status_ = std::move(status);
    changed_.notify_all();
  }

  // Whether Pop would return at once.
  bool Wait(const Deadline& deadline) {
    std::unique_lock lock(mutex_);
    return WaitUntil(changed_, lock, deadline,
                     [this] { return closed_ || !items_.empty(); });
  }

  // After Wait: the next item; or nothing, once the stream has ended well.
  absl::StatusOr<std::optional<StreamItem>> Pop() {
    const std::lock_guard lock(mutex_);
    if (items_.empty()) {
      SL_RETURN_IF_ERROR(status_);
      return std::nullopt;
    }
    StreamItem item = std::move(items_.front());
    items_.pop_front();
    bytes_ -= BytesOf(item);
    changed_.notify_all();
    return item;
  }

 private:
  static int64_t BytesOf(const StreamItem& item) {
    return item.batch != nullptr ? item.batch->bytes() : 0;
  }

  const LoaderOptions& options_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<StreamItem> items_;
  int64_t bytes_ = 0;
  bool closed_ = false;
  absl::Status status_;
};

// One run of the generator through the stages.
class StreamRun final : private Emitter, private SinkHost {
 public:
  StreamRun(StreamCore& core, uint64_t epoch)
      : core_(core),
        output_(core.options),
        on_close_(core.ranges.closing(), [this] { Cancel(); }),
        workers_(core.options.threads) {
    const std::vector<StreamStage>& stages = core.graph.stages;
    for (int index = static_cast<int>(stages.size()) - 1; index >= 0; --index) {
      const StreamStage& stage = stages[index];
      sinks_.push_back(stage.make_sink(
          {core, *this, stage.label, index, stage.id, epoch, First()}));
    }
    SubmitTo(generator_, [this] { Generate(); });
  }

  ~StreamRun() { Cancel(); }

  OutputQueue& output() { return output_; }

 private:
  Sink& First() { return sinks_.empty() ? output_ : *sinks_.back(); }

  void Cancel() {
    cancelled_ = true;
    stop_storage_.request_stop();
    stop_.request_stop();
    output_.Finish();
  }

  bool Emit(std::vector<Tensor> record) override {
    if (!stop_.stop_requested() &&
        !First().Push(
            {.key = IndexKey(emitted_++), .fields = std::move(record)})) {
      stop_.request_stop();
    }
    return !stop_.stop_requested();
  }

  std::stop_token stop_token() const override { return stop_.get_token(); }

  void Submit(std::function<void()> task) override {
    SubmitTo(workers_, std::move(task));
  }
  bool OnWorker() const override { return ThreadPool::Current() == &workers_; }
  void Fail(absl::Status error) override { output_.Close(std::move(error)); }
  bool cancelled() const override { return cancelled_; }

  void SubmitTo(ThreadPool& pool, std::function<void()> task) {
    pool.Submit(
        [this, task = std::move(task),
         running = std::make_shared<RangeControl::Running>(core_.ranges)] {
          const StorageScope scope(core_.storage, stop_storage_.get_token());
          task();
        });
  }

  void Generate() {
    if (core_.ranges.closing().stop_requested()) return;
    const std::string& label = core_.graph.stages.front().label;
    absl::Status status =
        Guard([this] { return core_.graph.generator(*this); });
    status = Guard([&] {
      // It follows the records before it, however many threads are at those.
      if (!status.ok())
        First().Push({.error = MarkFatal(WithContext(label, status))});
      First().Finish();
      return absl::OkStatus();
    });
    output_.Close(WithContext(label, status));
  }

  StreamCore& core_;
  OutputQueue output_;
  std::vector<std::unique_ptr<Sink>> sinks_;  // The last stage's first.
  std::stop_source stop_;                     // Tells the generator.
  std::stop_source stop_storage_;
  std::atomic<bool> cancelled_ = false;
  int64_t emitted_ = 0;
  std::stop_callback<std::function<void()>> on_close_;
  // These go first, and the generator before the workers that it waits for.
  ThreadPool workers_;
  ThreadPool generator_{1};
};

// The consumer's side of a run.
class StreamReader {
 public:
  explicit StreamReader(std::shared_ptr<StreamCore> core)
      : core_(std::move(core)), range_(core_->ranges.NextRange()) {
    error_ = Guard([this] {
      SL_RETURN_IF_ERROR(core_->ranges.Check(range_));
      run_.Reset(std::make_unique<StreamRun>(*core_, core_->epochs++));
      return absl::OkStatus();
    });
  }

  Epoch::Item Next() {
    Wait(std::nullopt);
    if (!error_.ok()) return error_;
    if (next_ == nullptr) return std::nullopt;
    const std::lock_guard lock(core_->report_mutex);
    AddToReport(*next_, core_->report);
    return Batch(std::exchange(next_, nullptr));
  }

  // Whether Next would return at once.
  bool Wait(const Deadline& deadline) {
    using Clock = std::chrono::steady_clock;
    while (true) {
      error_.Update(core_->ranges.Check(range_));
      if (!error_.ok() || next_ != nullptr || ended_) return true;
      const Clock::time_point start = Clock::now();
      const bool ready = run_->output().Wait(deadline);
      {
        const std::lock_guard lock(core_->report_mutex);
        core_->report.waited_seconds +=
            std::chrono::duration<double>(Clock::now() - start).count();
      }
      if (!ready) return false;
      // Closing ends the queue too, which is no end of the stream.
      if (core_->ranges.Check(range_).ok()) error_ = TakeItem();
    }
  }

 private:
  absl::Status TakeItem() {
    SL_ASSIGN_OR_RETURN(std::optional<StreamItem> item, run_->output().Pop());
    if (!item) {
      ended_ = true;
      if (had_batch_) return absl::OkStatus();
      return BadData("the stream ended without a batch: ",
                     ReportOf(*core_).ToString());
    }
    if (item->batch == nullptr) {
      if (core_->bad_records.IsFatal(item->error)) return item->error;
      const std::lock_guard lock(core_->report_mutex);
      return core_->bad_records.Skip(item->key.Hash(), item->error);
    }
    had_batch_ = true;
    next_ = std::move(item->batch);
    return absl::OkStatus();
  }

  std::shared_ptr<StreamCore> core_;
  int64_t range_;
  ProcessLocal<StreamRun> run_;
  std::shared_ptr<BatchData> next_;
  absl::Status error_;
  bool had_batch_ = false;
  bool ended_ = false;
};

}  // namespace
}  // namespace internal

StreamLoader::StreamLoader(std::shared_ptr<internal::StreamCore> core)
    : core_(std::move(core)) {}

const Spec& StreamLoader::spec() const { return core_->graph.spec; }

Epoch StreamLoader::NextEpoch() {
  const auto reader = std::make_shared<internal::StreamReader>(core_);
  return {[reader] { return reader->Next(); },
          [reader](std::chrono::nanoseconds timeout) {
            return reader->Wait(internal::DeadlineAfter(timeout));
          }};
}

Report StreamLoader::report() const {
  if (core_->ranges.LostThreads()) return {};
  return internal::ReportOf(*core_);
}

void StreamLoader::Close() { core_->ranges.Close(); }

}  // namespace shapeline
