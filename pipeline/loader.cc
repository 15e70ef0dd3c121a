#include "shapeline/pipeline/loader.h"

#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/pipeline/internal/interface/trainer.h"
#include "shapeline/pipeline/internal/load/epoch_reader.h"
#include "shapeline/pipeline/internal/load/loader_core.h"

namespace shapeline {

Loader::Loader(std::shared_ptr<internal::LoaderCore> core)
    : core_(std::move(core)) {}

const Spec& Loader::spec() const { return *core_->spec; }

Epoch Loader::NextEpoch() {
  const auto reader = std::make_shared<internal::EpochReader>(core_);
  core_->newest_range = reader;
  return {[reader] { return reader->Next(); },
          [reader](std::chrono::nanoseconds timeout) {
            return reader->Wait(internal::DeadlineAfter(timeout));
          }};
}

Report Loader::report() const {
  Report report = core_->report;
  report.skipped = core_->bad_records.messages();
  core_->load_counts->AddTo(report);
  internal::AddToReport(*core_->storage, report);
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

LoaderState Loader::state() const { return core_->state; }

absl::Status Loader::Resume(const LoaderState& state,
                            const ResumeOptions& options) {
  if (state.epoch < 0 || state.consumed < 0) {
    return internal::Invalid("the state has a negative position");
  }
  if (state.graph_fingerprint != core_->state.graph_fingerprint ||
      (state.options_fingerprint != 0 &&
       state.options_fingerprint != core_->state.options_fingerprint)) {
    return absl::FailedPreconditionError(
        "cannot resume: the graph has changed since the state was saved (a "
        "stage, an option or a function's version)");
  }
  if (state.data_fingerprint != core_->state.data_fingerprint &&
      !options.allow_changed_data) {
    return absl::FailedPreconditionError(
        "cannot resume: the data has changed since the state was saved "
        "(records were added, removed, renamed or resized); set "
        "allow_changed_data to resume anyway");
  }
  core_->ranges.NextRange();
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

void Loader::Close() { core_->ranges.Close(); }

}  // namespace shapeline
