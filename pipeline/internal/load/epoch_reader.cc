#include "shapeline/pipeline/internal/load/epoch_reader.h"

#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/pipeline/internal/load/reporting.h"

namespace shapeline::internal {

EpochReader::EpochReader(std::shared_ptr<LoaderCore> core)
    : core_(std::move(core)),
      range_(core_->ranges.NextRange()),
      started_(Guard([this] { return Start(); })) {}

Epoch::Item EpochReader::Next() {
  if (started_.ok() && steps_left_ == 0) return std::nullopt;
  Wait(std::nullopt);
  if (absl::Status ended = Check(); !ended.ok() || !next_) return ended;
  if (--steps_left_ == 0) LeaveReadAhead();
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): checked above.
  LoadedStep step = *std::move(next_);
  next_.reset();
  return Deliver(std::move(step));
}

bool EpochReader::Wait(const Deadline& deadline) {
  if (next_ || steps_left_ == 0 || !Check().ok()) return true;
  next_ = prefetcher_->Next(deadline, core_->report);
  return next_ || !Check().ok();
}

std::optional<Batch> EpochReader::Peek() {
  Wait(std::nullopt);
  if (!next_ || !next_->status.ok() || !next_->bad_records.empty() ||
      !Check().ok()) {
    return std::nullopt;
  }
  return Batch(next_->batch);
}

absl::Status EpochReader::Start() {
  SL_RETURN_IF_ERROR(core_->ranges.Check(range_));
  LoaderState& state = core_->state;
  SL_ASSIGN_OR_RETURN(plan_, core_->PlanOf(state.epoch));
  steps_left_ = plan_->StepsFrom(state.consumed);
  if (steps_left_ == 0) {
    ++state.epoch;
    state.consumed = 0;
    return absl::OkStatus();
  }
  if (core_->pool == nullptr || core_->pool->forked()) {
    core_->pool = std::make_shared<BatchPool>(
        Lookahead(core_->options, *core_->loaded_spec).batches());
  }
  prefetcher_.Reset(
      std::make_unique<Prefetcher>(*core_, plan_, TakeReadAhead()));
  return absl::OkStatus();
}

std::shared_ptr<ReadAhead> EpochReader::TakeReadAhead() {
  ProcessLocal<std::shared_ptr<ReadAhead>>& left = core_->read_ahead;
  std::shared_ptr<ReadAhead> taken;
  if (!left.forked() && left.get() != nullptr) taken = *left.get();
  left.Reset(nullptr);
  const int64_t consumed = core_->state.consumed;
  if (taken != nullptr && consumed == 0 && taken->EnterNextEpoch(*plan_)) {
    return taken;
  }
  return std::make_shared<ReadAhead>(core_->storage, plan_, consumed,
                                     core_->ranges.closing());
}

void EpochReader::LeaveReadAhead() {
  const std::shared_ptr<ReadAhead>& read_ahead = prefetcher_->read_ahead();
  if (read_ahead->next_plan() == nullptr) return;
  core_->last_plan = read_ahead->next_plan();
  core_->read_ahead.Reset(
      std::make_unique<std::shared_ptr<ReadAhead>>(read_ahead));
}

absl::Status EpochReader::Check() const {
  return started_.ok() ? core_->ranges.Check(range_) : started_;
}

absl::StatusOr<Batch> EpochReader::Deliver(LoadedStep step) {
  for (const auto& [id, error] : step.bad_records) {
    SL_RETURN_IF_ERROR(core_->bad_records.Skip(id, error));
  }
  SL_RETURN_IF_ERROR(step.status);
  if (core_->state.consumed == 0) {
    const Counts counts = plan_->schedule().counts();
    for (const auto& [what, count] : counts.totals()) {
      AddCount(core_->report, plan_->stage(), what, count);
    }
  }
  AddToReport(*step.batch, core_->report);
  core_->state = step.batch->state;
  return Batch(std::move(step.batch));
}

}  // namespace shapeline::internal
