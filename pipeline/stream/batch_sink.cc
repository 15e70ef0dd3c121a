// Stream::Batch and Stream::BucketByLength.
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/graph/batch_spec.h"
#include "shapeline/pipeline/internal/load/collate.h"
#include "shapeline/pipeline/internal/plan/bucket_schedule.h"
#include "shapeline/pipeline/internal/plan/epoch_plan.h"
#include "shapeline/pipeline/internal/plan/fixed_schedule.h"
#include "shapeline/pipeline/internal/plan/generated_column.h"
#include "shapeline/pipeline/internal/records/memory_column.h"
#include "shapeline/pipeline/stream/stream_graph.h"

namespace shapeline {
namespace internal {
namespace {

struct WindowBatching {
  int64_t window = 1;
  Remainder remainder = Remainder::kShort;
  std::optional<Bucketing> bucketing = {};  // Or else one batch of each window.
  std::vector<Mask> masks = {};
};

// Batches each window of records as if it were a dataset's epoch.
class BatchSink final : public Sink {
 public:
  BatchSink(const SinkSetup& setup, Spec spec, WindowBatching how)
      : setup_(setup),
        spec_(std::make_shared<const Spec>(std::move(spec))),
        how_(std::move(how)) {}

  bool Push(StreamItem item) override {
    if (item.error.ok() && how_.bucketing) {
      const absl::Status fits = CheckLengths(*how_.bucketing, item);
      const Overlong policy = how_.bucketing->options.overlong;
      if (!fits.ok() && policy == Overlong::kError) {
        item = item.Failed(setup_.label, fits);
      } else if (!fits.ok()) {
        setup_.Count(
            policy == Overlong::kDrop ? kOverlongDropped : kOverlongAlone, 1);
        if (policy == Overlong::kDrop) return true;
      }
    }
    if (!item.error.ok()) return setup_.next.Push(std::move(item));
    held_.push_back(std::move(item));
    return std::ssize(held_) < how_.window || Flush();
  }

  void Finish() override {
    if (!held_.empty()) Flush();
    setup_.next.Finish();
  }

 private:
  static absl::Status CheckLengths(const Bucketing& bucketing,
                                   const StreamItem& item) {
    BucketLengths lengths = {};
    for (size_t i = 0; i < bucketing.axes.size(); ++i) {
      const BucketAxis& axis = bucketing.axes[i];
      lengths[i] = item.fields[axis.field].shape()[axis.axis];
    }
    return bucketing.Check(lengths);
  }

  std::shared_ptr<const Records> HeldRecords(
      const std::shared_ptr<std::vector<StreamItem>>& items) const {
    auto records = std::make_shared<Records>();
    records->count = std::ssize(*items);
    records->order = IdentityOrder(records->count);
    records->keys = [items](int64_t id) { return (*items)[id].key; };
    for (size_t field = 0; field < spec_->fields.size() - how_.masks.size();
         ++field) {
      records->columns.push_back(std::make_shared<MemoryColumn>(
          spec_->fields[field].dtype, [items, field](int64_t id) -> TensorRef {
            return (*items)[id].fields[field].ref();
          }));
    }
    AddMasks(how_.masks, records->columns);
    Batching batching = FixedBatching(setup_.label, records->order, how_.window,
                                      how_.remainder);
    if (how_.bucketing) {
      batching.schedule = [bucketing = *how_.bucketing, held = *records,
                           id = HashOf(setup_.stage_seed, windows_)](
                              Scratch& scratch, uint64_t epoch) {
        return ScheduleBuckets(bucketing, held, scratch,
                               {epoch, HashOf(scratch.seed(), id, epoch)});
      };
    }
    records->batching = std::move(batching);
    return records;
  }

  bool Flush() {
    const auto items =
        std::make_shared<std::vector<StreamItem>>(std::exchange(held_, {}));
    ++windows_;
    bool wanted = true;
    const absl::Status status = Guard([&] {
      const EpochPlan plan(spec_, spec_, HeldRecords(items),
                           {.seed = setup_.core.options.seed,
                            .epoch = static_cast<int64_t>(setup_.epoch)},
                           0, 1);
      const Counts counts = plan.schedule().counts();
      for (const auto& [what, count] : counts.totals())
        setup_.Count(what, count);
      for (int64_t step = 0; wanted && step < plan.schedule().size(); ++step) {
        SL_ASSIGN_OR_RETURN(std::shared_ptr<BatchData> batch,
                            Collate(plan, step));
        wanted = setup_.next.Push({.batch = std::move(batch)});
      }
      return absl::OkStatus();
    });
    // The batches keep the items, but need only their keys.
    for (StreamItem& item : *items) item.fields.clear();
    if (!status.ok()) setup_.host.Fail(WithContext(setup_.label, status));
    return wanted && status.ok();
  }

  static absl::StatusOr<std::shared_ptr<BatchData>> Collate(
      const EpochPlan& plan, int64_t step) {
    auto batch = std::make_shared<BatchData>();
    Scratch scratch(Purpose::kLoad, plan.context());
    plan.LayOutStep(scratch, step, *batch);
    SL_RETURN_IF_ERROR(LoadWhole(scratch, *batch));
    if (!batch->errors.empty()) return batch->errors.begin()->second;
    batch->state = {};
    return batch;
  }

  SinkSetup setup_;
  std::shared_ptr<const Spec> spec_;
  WindowBatching how_;
  std::vector<StreamItem> held_;
  int64_t windows_ = 0;
};

auto BatchSinkMaker(const Spec& spec, const WindowBatching& how) {
  return [spec, how](const SinkSetup& setup) {
    return std::make_unique<BatchSink>(setup, spec, how);
  };
}

}  // namespace

StreamStage OneAtATime(const Spec& spec) {
  return {"Open", 0, BatchSinkMaker(spec, {})};
}

}  // namespace internal

Stream Stream::Batch(int64_t size, const BatchOptions& options,
                     Where where) const {
  return internal::AddStreamStage(
      *this,
      {internal::Cat("Batch(", size, ')'),
       {internal::stage_name::Of("Batch", size)}},
      where, [&](Spec& spec, internal::StreamStage& stage) {
        SL_ASSIGN_OR_RETURN(const auto masks,
                            internal::BatchSpec(spec, size, options));
        stage.make_sink = internal::BatchSinkMaker(
            spec,
            {.window = size, .remainder = options.remainder, .masks = masks});
        return absl::OkStatus();
      });
}

Stream Stream::BucketByLength(const BucketOptions& options,
                              const StreamWindow& window, Where where) const {
  return internal::AddStreamStage(
      *this, internal::BucketStageInfo(options), where,
      [&](Spec& spec, internal::StreamStage& stage) {
        if (window.records < 1) return internal::Invalid("the window is empty");
        if (options.padded_lengths != 0) {
          return internal::Invalid(
              "a stream's lengths are not known, so none can be chosen; give "
              "`boundaries` and `pad_to_boundary`");
        }
        if (options.balanced_ranks != 0 || options.constant_steps) {
          return internal::Invalid(
              "a stream has one rank and no step count, so `balanced_ranks` "
              "and `constant_steps` need a Dataset");
        }
        SL_ASSIGN_OR_RETURN(const internal::Bucketing bucketing,
                            internal::BucketSpec(spec, options));
        stage.make_sink =
            internal::BatchSinkMaker(spec, {.window = window.records,
                                            .bucketing = bucketing,
                                            .masks = bucketing.masks});
        return absl::OkStatus();
      });
}

}  // namespace shapeline
