#include <chrono>
#include <condition_variable>
#include <deque>
#include <thread>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/pipeline/internal/load/collate.h"
#include "shapeline/pipeline/internal/load/loader_core.h"
#include "shapeline/pipeline/stream/stream_graph.h"

namespace shapeline {
namespace internal {
namespace {

// The end of the chain, where batches and bad records wait for the consumer.
class Outbox final : public Sink {
 public:
  explicit Outbox(const LoaderOptions& options) : options_(options) {}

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

  // The next item; or nothing, once the stream has ended well.
  absl::StatusOr<std::optional<StreamItem>> Pop() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return closed_ || !items_.empty(); });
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
class StreamRun final : private Emitter {
 public:
  explicit StreamRun(std::shared_ptr<StreamCore> core)
      : core_(std::move(core)),
        epoch_(core_->epochs++),
        outbox_(core_->options) {
    const absl::Status started = Guard([this] {
      const std::vector<StreamStage>& stages = core_->graph.stages;
      for (int index = static_cast<int>(stages.size()) - 1; index >= 0;
           --index) {
        const StreamStage& stage = stages[index];
        sinks_.push_back(stage.make_sink(
            {*core_, stage.label, index, stage.id, epoch_, First()}));
      }
      producer_ = std::thread([this] { Produce(); });
      return absl::OkStatus();
    });
    if (!started.ok()) outbox_.Close(started);
  }

  ~StreamRun() {
    stop_.request_stop();
    outbox_.Finish();
    if (producer_.joinable()) producer_.join();
    while (!sinks_.empty())
      sinks_.pop_back();  // Each pushes to the one before.
  }

  Epoch::Item Next() {
    if (epoch_ + 1 != core_->epochs) {
      return absl::FailedPreconditionError(
          "this range was ended by a later NextEpoch");
    }
    while (true) {
      const auto asked = std::chrono::steady_clock::now();
      absl::StatusOr<std::optional<StreamItem>> popped = outbox_.Pop();
      const std::lock_guard lock(core_->report_mutex);
      Report& report = core_->report;
      report.waited_seconds += std::chrono::duration<double>(
                                   std::chrono::steady_clock::now() - asked)
                                   .count();
      if (!popped.ok()) return popped.status();
      std::optional<StreamItem>& item = *popped;
      if (!item) {
        if (delivered_) return std::nullopt;
        return BadData("the stream ended without a batch: ", report.ToString());
      }
      if (item->batch != nullptr) {
        delivered_ = true;
        Tally(*item->batch, report);
        return Batch(std::move(item->batch));
      }
      SL_RETURN_IF_ERROR(SkipBad(item->fault, core_->options, report));
    }
  }

 private:
  Sink& First() { return sinks_.empty() ? outbox_ : *sinks_.back(); }

  bool Emit(std::vector<Tensor> record) override {
    if (!stop_.stop_requested() &&
        !First().Push(
            {.key = IndexKey(emitted_++), .fields = std::move(record)})) {
      stop_.request_stop();
    }
    return !stop_.stop_requested();
  }

  std::stop_token stop_token() const override { return stop_.get_token(); }

  void Produce() {
    const absl::Status status = Guard([this] {
      SL_RETURN_IF_ERROR(core_->graph.generator(*this));
      First().Finish();
      return absl::OkStatus();
    });
    outbox_.Close(WithContext(core_->graph.stages.front().label, status));
  }

  std::shared_ptr<StreamCore> core_;
  uint64_t epoch_;
  Outbox outbox_;
  std::vector<std::unique_ptr<Sink>> sinks_;  // The last stage's first.
  std::stop_source stop_;
  int64_t emitted_ = 0;
  bool delivered_ = false;
  std::thread producer_;
};

}  // namespace
}  // namespace internal

StreamLoader::StreamLoader(std::shared_ptr<internal::StreamCore> core)
    : core_(std::move(core)) {}

const Spec& StreamLoader::spec() const { return core_->graph.spec; }

Epoch StreamLoader::NextEpoch() {
  return Epoch([run = std::make_shared<internal::StreamRun>(core_)] {
    return run->Next();
  });
}

Report StreamLoader::report() const {
  const std::lock_guard lock(core_->report_mutex);
  Report report = core_->report;
  // Only Map and Filter keep time.
  std::erase_if(report.stage_times, [](const Report::StageTime& time) {
    return time.seconds == 0;
  });
  return report;
}

}  // namespace shapeline
