#include "shapeline/pipeline/loader.h"

#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/pipeline/internal/interface/trainer.h"
#include "shapeline/pipeline/internal/load/collate.h"
#include "shapeline/pipeline/internal/load/loader_core.h"

namespace shapeline {
namespace internal {

// The consumer's side of one range of batches.
class Delivery {
 public:
  explicit Delivery(std::shared_ptr<LoaderCore> core)
      : core_(std::move(core)),
        generation_(++core_->generation),
        started_(internal::Guard([this] { return Start(); })) {}

  Epoch::Item Next() {
    if (!started_.ok()) return started_;
    if (steps_left_ == 0) return std::nullopt;
    if (generation_ != core_->generation) {
      return absl::FailedPreconditionError(
          "this range was ended by a later NextEpoch or Resume");
    }
    --steps_left_;
    return Deliver();
  }

  std::optional<Batch> Peek() {
    if (steps_left_ == 0 || generation_ != core_->generation)
      return std::nullopt;
    const LoadedStep& step = Await();
    if (!step.status.ok() || !step.bad_records.empty()) return std::nullopt;
    return Batch(step.batch);
  }

 private:
  absl::Status Start() {
    LoaderState& state = core_->state;
    SL_ASSIGN_OR_RETURN(plan_, core_->PlanOf(state.epoch));
    steps_left_ = plan_->StepsFrom(state.consumed);
    if (steps_left_ == 0) {
      ++state.epoch;
      state.consumed = 0;
    } else {
      prefetcher_.emplace(plan_, state.consumed, core_->options, core_->pool,
                          static_cast<int>(core_->stage_seconds.size()));
    }
    return absl::OkStatus();
  }

  LoadedStep& Await() {
    if (awaited_) return *awaited_;
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): steps are left.
    Prefetcher& prefetcher = *prefetcher_;
    return awaited_.emplace(
        prefetcher.Next(core_->stage_seconds, core_->report.waited_seconds));
  }

  absl::StatusOr<Batch> Deliver() {
    Report& report = core_->report;
    LoadedStep step = std::move(Await());
    awaited_.reset();
    for (const auto& [id, error] : step.bad_records) {
      if (core_->skipped_ids.contains(id)) continue;
      SL_RETURN_IF_ERROR(internal::SkipBad(error, core_->options, report));
      core_->skipped_ids.insert(id);
    }
    SL_RETURN_IF_ERROR(step.status);
    if (core_->state.consumed == 0) {
      const Counts dropped = plan_->schedule().dropped();
      for (const auto& [what, count] : dropped.totals()) {
        internal::AddCount(report, plan_->stage(), what, count);
      }
    }
    internal::Tally(*step.batch, report);
    core_->state = step.batch->state;
    return Batch(std::move(step.batch));
  }

  std::shared_ptr<LoaderCore> core_;
  std::shared_ptr<const EpochPlan> plan_;
  std::optional<Prefetcher> prefetcher_;
  std::optional<LoadedStep> awaited_;
  int64_t steps_left_ = 0;
  int64_t generation_;
  absl::Status started_;
};

}  // namespace internal

Loader::Loader(std::shared_ptr<internal::LoaderCore> core)
    : core_(std::move(core)) {}

const Spec& Loader::spec() const { return *core_->spec; }

Epoch Loader::NextEpoch() {
  const auto delivery = std::make_shared<internal::Delivery>(core_);
  core_->newest_range = delivery;
  return Epoch([delivery] { return delivery->Next(); });
}

Report Loader::report() const {
  Report report = core_->report;
  for (size_t i = 0; i < report.stage_times.size(); ++i) {
    report.stage_times[i].seconds = core_->stage_seconds[i];
  }
  return report;
}

int64_t Loader::steps(int64_t epoch) const {
  // Planning fails only for want of memory, which NextEpoch then reports.
  const auto plan = core_->PlanOf(epoch);
  return plan.ok() ? (*plan)->StepsFrom(0) : 0;
}

int64_t Loader::steps_left() const {
  const auto plan = core_->PlanOf(core_->state.epoch);
  return plan.ok() ? (*plan)->StepsFrom(core_->state.consumed) : 0;
}

absl::StatusOr<BatchLayout> Loader::Plan(int64_t epoch, int64_t step) const {
  return internal::LoaderAccess::Preview(*this, epoch, step, {});
}

const LoaderOptions& internal::LoaderAccess::Options(const Loader& loader) {
  return loader.core_->options;
}

std::optional<Batch> internal::LoaderAccess::Peek(const Loader& loader) {
  const std::shared_ptr<Delivery> range = loader.core_->newest_range.lock();
  return range ? range->Peek() : std::nullopt;
}

absl::StatusOr<Batch> internal::LoaderAccess::Preview(const Loader& loader,
                                                      int64_t epoch,
                                                      int64_t step,
                                                      const Fields& fields,
                                                      PreviewLengths lengths) {
  SL_ASSIGN_OR_RETURN(const auto plan, loader.core_->PlanOf(epoch));
  if (epoch < 0 || step < 0 || step >= plan->StepsFrom(0)) {
    return absl::OutOfRangeError(
        internal::Cat("epoch ", epoch, " has no step ", step));
  }
  internal::Scratch planning(internal::Purpose::kPlan, plan->context());
  auto batch = std::make_shared<internal::BatchData>();
  internal::BatchData other_rank;
  plan->LayOutStep(planning, step * plan->stride(), *batch, other_rank);
  if (lengths != PreviewLengths::kPlanned) {
    internal::Scratch worst(lengths == PreviewLengths::kShortest
                                ? Purpose::kShortest
                                : Purpose::kLongest,
                            plan->context());
    batch->plan.forced.clear();
    internal::LayOut(worst, *batch);
  }
  if (!batch->faults.empty()) return batch->faults.begin()->second;
  internal::AddFiller(*batch, /*with_values=*/false);
  for (const std::string& field : fields.names()) {
    SL_ASSIGN_OR_RETURN(const int index, loader.spec().IndexOf(field));
    internal::Scratch loading(internal::Purpose::kLoad, plan->context());
    internal::LoadOneField(loading, *batch, index);
  }
  batch->AddTotalsTo(*batch);
  return Batch(std::move(batch));
}

LoaderState Loader::state() const { return core_->state; }

absl::Status Loader::Resume(const LoaderState& state,
                            const ResumeOptions& options) {
  if (state.epoch < 0 || state.consumed < 0) {
    return internal::Invalid("the state has a negative position");
  }
  if (state.graph_fingerprint != core_->state.graph_fingerprint) {
    return absl::FailedPreconditionError(
        "cannot resume: the graph has changed since the state was saved (a "
        "stage, an option or a function's version)");
  }
  if (state.data_fingerprint != core_->state.data_fingerprint &&
      !options.allow_changed_data) {
    return absl::FailedPreconditionError(
        "cannot resume: the data has changed since the state was saved "
        "(records were added, removed, renamed or resized); set "
        "allow_changed_data to go on all the same");
  }
  ++core_->generation;
  core_->state.seed = state.seed;
  core_->state.epoch = state.epoch;
  core_->state.consumed = state.consumed;
  if (state.consumed > 0 && steps_left() == 0) {  // The data has shrunk.
    ++core_->state.epoch;
    core_->state.consumed = 0;
  }
  return absl::OkStatus();
}

absl::Status Loader::SaveIndex(const std::string& path) const {
  return internal::WriteIndex(path, core_->index);
}

}  // namespace shapeline
