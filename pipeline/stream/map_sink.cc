// Stream::Map and Stream::Filter.
#include <chrono>
#include <condition_variable>
#include <deque>
#include <optional>
#include <thread>
#include <utility>

#include "shapeline/pipeline/internal/graph/node.h"
#include "shapeline/pipeline/internal/map/kernel_runner.h"
#include "shapeline/pipeline/stream/stream_graph.h"

namespace shapeline {
namespace internal {
namespace {

// Runs an op on several records at once, and passes them on in order. Whoever
// completes the oldest does the passing, so that a generator that waits holds
// nothing back.
class MapSink final : public Sink {
 public:
  MapSink(const SinkSetup& setup, std::shared_ptr<const BoundOp> op,
          bool filters)
      : setup_(setup), op_(std::move(op)), filters_(filters) {
    for (int i = 0; i < setup.core.options.threads; ++i) {
      workers_.emplace_back(
          [this](const std::stop_token& stop) { Work(stop); });
    }
  }

  bool Push(StreamItem item) override {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] {
      return !wanted_ ||
             std::ssize(slots_) < int64_t{2} * setup_.core.options.threads;
    });
    if (!wanted_) return false;
    slots_.push_back({std::move(item)});
    changed_.notify_all();
    return true;
  }

  void Finish() override {
    std::unique_lock lock(mutex_);
    changed_.wait(lock,
                  [this] { return !passing_ && (!wanted_ || slots_.empty()); });
    wanted_ = false;
    lock.unlock();
    setup_.next.Finish();
  }

 private:
  struct Slot {
    StreamItem item;
    bool done = false;
    bool kept = true;
  };

  void Work(const std::stop_token& stop) {
    KernelRunner runner(*op_);
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [this] {
      return wanted_ && claimed_ < slots_.size();
    }) && !stop.stop_requested()) {
      Slot& slot = slots_[claimed_++];
      lock.unlock();
      if (slot.item.fault.ok()) Process(runner, slot);
      lock.lock();
      slot.done = true;
      if (!passing_) PassOn(lock);
    }
  }

  void PassOn(std::unique_lock<std::mutex>& lock) {
    passing_ = true;
    while (wanted_ && !slots_.empty() && slots_.front().done) {
      Slot slot = std::move(slots_.front());
      slots_.pop_front();
      --claimed_;
      changed_.notify_all();
      lock.unlock();
      const bool wanted = !slot.kept || setup_.next.Push(std::move(slot.item));
      lock.lock();
      wanted_ = wanted;
    }
    passing_ = false;
    changed_.notify_all();
  }

  void Process(KernelRunner& runner, Slot& slot) const {
    const auto start = std::chrono::steady_clock::now();
    Counts counts;
    const absl::Status status =
        Guard([&] { return Apply(runner, slot, counts); });
    if (!status.ok()) slot.item = slot.item.Failed(setup_.label, status);
    for (const auto& [what, count] : counts.totals()) setup_.Count(what, count);
    const std::lock_guard lock(setup_.core.report_mutex);
    setup_.core.report.stage_times[setup_.index].seconds +=
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
            .count();
  }

  absl::Status Apply(KernelRunner& runner, Slot& slot, Counts& counts) const {
    StreamItem& item = slot.item;
    Shapes extents;
    for (const int field : op_->input_fields()) {
      runner.inputs[extents.size()] = item.fields[field].ref();
      extents.push_back(item.fields[field].shape());
    }
    runner.draws = Random(setup_.core.options.seed,
                          {setup_.stage_id, item.key.Hash(), setup_.epoch});
    SL_ASSIGN_OR_RETURN(slot.kept, op_->Keeps(extents, counts));
    if (!slot.kept) return absl::OkStatus();
    SL_RETURN_IF_ERROR(op_->Extents(Purpose::kLoad, extents, nullptr,
                                    runner.draws, runner.extents));
    SL_RETURN_IF_ERROR(op_->traits().sizing == Sizing::kMeasured
                           ? runner.MeasureAndRun(counts)
                           : runner.Run());
    if (filters_) {
      slot.kept = runner.result(0).ref().As<uint8_t>()() != 0;
      counts.Add(kFilteredOut, slot.kept ? 0 : 1);
      return absl::OkStatus();
    }
    for (int output = 0; output < std::ssize(op_->outputs()); ++output) {
      const int field = op_->output_fields()[output];
      if (field == std::ssize(item.fields)) item.fields.emplace_back();
      item.fields[field] = std::move(runner.result(output));
      item.part_lengths.erase(field);
      if (!HasPartLengths(op_->outputs()[output])) continue;
      const WindowKernel* kernel = runner.window_kernel();
      for (int64_t part = 0; kernel && part < runner.extents[output][0];
           ++part) {
        item.part_lengths[field].push_back(
            kernel->PartLength(extents[0], part));
      }
    }
    return absl::OkStatus();
  }

  SinkSetup setup_;
  std::shared_ptr<const BoundOp> op_;
  bool filters_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Slot> slots_;
  size_t claimed_ = 0;
  bool passing_ = false;
  bool wanted_ = true;
  std::vector<std::jthread> workers_;
};

Stream AddMap(const Stream& input, const Fields& fields, OpPtr op,
              const Fields& into, bool filters, const Where& where) {
  const std::string description = Cat(filters ? "Filter(" : "Map(",
                                      BoundOp::Describe(op, fields, into), ')');
  return AddStreamStage(
      input, description, where, false, [&](Spec& spec, StreamStage& stage) {
        Spec mapped = spec;
        SL_ASSIGN_OR_RETURN(const auto bound,
                            BoundOp::Bind(std::move(op), fields, into, mapped,
                                          /*planned=*/false));
        if (!filters) spec = mapped;
        stage.make_sink = [bound, filters](const SinkSetup& setup) {
          return std::make_unique<MapSink>(setup, bound, filters);
        };
        return absl::OkStatus();
      });
}

}  // namespace
}  // namespace internal

Stream Stream::Map(const Fields& fields, OpPtr op, const MapOptions& options,
                   Where where) const {
  return internal::AddMap(*this, fields, std::move(op), options.into, false,
                          where);
}

Stream Stream::FilterValues(const Fields& fields, OpPtr keep,
                            Where where) const {
  return internal::AddMap(*this, fields, std::move(keep), {}, true, where);
}

}  // namespace shapeline
