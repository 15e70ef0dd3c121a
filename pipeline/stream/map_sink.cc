// Stream::Map and Stream::Filter.
#include <chrono>
#include <condition_variable>
#include <deque>
#include <map>
#include <thread>
#include <utility>

#include "shapeline/pipeline/internal/map/function_op.h"
#include "shapeline/pipeline/internal/map/op_caller.h"
#include "shapeline/pipeline/internal/map/op_stage.h"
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
      : setup_(setup), op_(std::move(op)), filters_(filters) {}

  bool Push(StreamItem item) override {
    Lock lock(mutex_);
    WorkUntil(lock, [this] {
      return !wanted_ || std::ssize(slots_) < 2 * threads();
    });
    if (!wanted_) return false;
    slots_.push_back({std::move(item)});
    if (tasks_ < threads()) SubmitTask();
    return true;
  }

  void Finish() override {
    Lock lock(mutex_);
    WorkUntil(lock,
              [this] { return !passing_ && (!wanted_ || slots_.empty()); });
    wanted_ = false;
    lock.unlock();
    setup_.next.Finish();
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Slot {
    StreamItem item;
    bool done = false;
    bool kept = true;
  };

  int64_t threads() const { return setup_.core.options.threads; }
  bool HasWork() const { return wanted_ && claimed_ < slots_.size(); }

  // A task takes one record, so that all stages get their turn.
  void SubmitTask() {
    setup_.host.Submit([this] {
      Lock lock(mutex_);
      if (HasWork()) WorkOnOne(lock);
      --tasks_;
      if (HasWork()) SubmitTask();
    });
    ++tasks_;
  }

  // If the shared threads only waited, all might wait for this stage's tasks.
  void WorkUntil(Lock& lock, absl::FunctionRef<bool()> done) {
    while (!done()) {
      HasWork() && setup_.host.OnWorker() ? WorkOnOne(lock)
                                          : changed_.wait(lock);
    }
  }

  void WorkOnOne(Lock& lock) {
    Slot& slot = slots_[claimed_++];
    std::unique_ptr<OpCaller>& caller = callers_[std::this_thread::get_id()];
    lock.unlock();
    if (slot.item.error.ok() && !setup_.host.cancelled()) Process(caller, slot);
    lock.lock();
    slot.done = true;
    if (!passing_) PassOn(lock);
  }

  void PassOn(Lock& lock) {
    passing_ = true;
    while (wanted_ && !slots_.empty() && slots_.front().done) {
      Slot slot = std::move(slots_.front());
      slots_.pop_front();
      --claimed_;
      changed_.notify_all();
      lock.unlock();
      const absl::StatusOr<bool> wanted = Guard([&]() -> absl::StatusOr<bool> {
        return !setup_.host.cancelled() &&
               (!slot.kept || setup_.next.Push(std::move(slot.item)));
      });
      if (!wanted.ok())
        setup_.host.Fail(WithContext(setup_.label, wanted.status()));
      lock.lock();
      wanted_ = wanted.value_or(false);
    }
    passing_ = false;
    changed_.notify_all();
  }

  void Process(std::unique_ptr<OpCaller>& caller, Slot& slot) const {
    const auto start = std::chrono::steady_clock::now();
    Counts counts;
    const absl::Status status = Guard([&] {
      if (caller == nullptr) caller = std::make_unique<OpCaller>(*op_);
      return Apply(*caller, slot, counts);
    });
    if (!status.ok()) slot.item = slot.item.Failed(setup_.label, status);
    for (const auto& [what, count] : counts.totals()) setup_.Count(what, count);
    const std::lock_guard lock(setup_.core.report_mutex);
    setup_.core.report.stage_times[setup_.index].seconds +=
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
            .count();
  }

  absl::Status Apply(OpCaller& caller, Slot& slot, Counts& counts) const {
    StreamItem& item = slot.item;
    for (size_t i = 0; i < caller.inputs.size(); ++i) {
      caller.inputs[i] = item.fields[op_->input_fields()[i]].ref();
    }
    caller.draws = DrawsFor(setup_.core.options.seed, setup_.stage_seed,
                            item.key, {.pass = setup_.epoch});
    SL_ASSIGN_OR_RETURN(slot.kept, caller.CheckAndRun(counts));
    if (!slot.kept) return absl::OkStatus();
    if (filters_) {
      slot.kept = caller.result(0).ref().As<uint8_t>()() != 0;
      counts.Add(kFilteredOut, slot.kept ? 0 : 1);
      return absl::OkStatus();
    }
    for (int output = 0; output < std::ssize(op_->outputs()); ++output) {
      const int field = op_->output_fields()[output];
      if (field == std::ssize(item.fields)) item.fields.emplace_back();
      item.fields[field] = std::move(caller.result(output));
      item.part_lengths.erase(field);
      if (!HasPartLengths(op_->outputs()[output])) continue;
      const WindowKernel* kernel = caller.window_kernel();
      for (int64_t part = 0; kernel && part < caller.extents[output][0];
           ++part) {
        item.part_lengths[field].push_back(
            kernel->PartLength(caller.inputs[0].shape, part));
      }
    }
    return absl::OkStatus();
  }

  SinkSetup setup_;
  std::shared_ptr<const BoundOp> op_;
  bool filters_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Slot> slots_;
  size_t claimed_ = 0;
  bool passing_ = false;
  bool wanted_ = true;
  int64_t tasks_ = 0;  // Queued or running.
  std::map<std::thread::id, std::unique_ptr<OpCaller>> callers_;
};

Stream AddMap(const Stream& input, const Fields& fields, OpPtr op,
              const MapOptions& options, bool filters, const Where& where) {
  return AddStreamStage(
      input,
      OpStageInfo(filters ? "Filter" : "Map", op, fields, options, where),
      where, [&](Spec& spec, StreamStage& stage) {
        Spec mapped = spec;
        SL_ASSIGN_OR_RETURN(
            const auto bound,
            BoundOp::Bind(std::move(op), fields, options.into, mapped,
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
  return internal::AddMap(*this, fields, std::move(op), options, false, where);
}

Stream Stream::Map(const Fields& fields, DynamicFunction function,
                   const FunctionOptions& options, Where where) const {
  return Map(fields,
             internal::MakeFunctionOp(
                 internal::UserFunction::From(std::move(function)), options),
             {.into = options.into}, where);
}

Stream Stream::FilterValues(const Fields& fields, ValuesPredicate keep,
                            Where where) const {
  return FilterByOp(
      fields,
      internal::MakePredicateOp(std::move(keep), fields.names().size(), {}),
      where);
}

Stream Stream::FilterByOp(const Fields& fields, OpPtr keep, Where where) const {
  return internal::AddMap(*this, fields, std::move(keep), {}, true, where);
}

}  // namespace shapeline
