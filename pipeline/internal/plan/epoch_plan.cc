#include "shapeline/pipeline/internal/plan/epoch_plan.h"

#include <algorithm>
#include <utility>

#include "shapeline/pipeline/internal/plan/layout.h"

namespace shapeline::internal {
namespace {

// Keeps the lanes of one rank. All ranks get the same number of rows.
void KeepLanes(int rank, int ranks, RowPlan& plan) {
  const int64_t first = plan.rows * rank / ranks;
  const int64_t end = std::min(plan.rows * (rank + 1) / ranks, plan.real_rows);
  plan.first_lane = first;
  plan.rows = (plan.rows + ranks - 1) / ranks;
  plan.real_rows = std::max<int64_t>(end - first, 0);
  if (plan.real_rows > 0) {
    plan.visits.erase(plan.visits.begin(), plan.visits.begin() + first);
    plan.resets.erase(plan.resets.begin(), plan.resets.begin() + first);
  }
  plan.visits.resize(std::max<int64_t>(plan.real_rows, 1));
  plan.resets.resize(plan.real_rows);
}

}  // namespace

EpochPlan::EpochPlan(std::shared_ptr<const Spec> public_spec,
                     std::shared_ptr<const Spec> spec,
                     std::shared_ptr<const Records> records,
                     const LoaderState& start, int rank, int ranks)
    : public_spec_(std::move(public_spec)),
      spec_(std::move(spec)),
      records_(std::move(records)),
      start_(start),
      rank_(rank),
      ranks_(ranks),
      // One group of sources may still be loading when the next starts.
      context_(
          std::make_shared<EpochContext>(start.seed, 2 * records_->sources)) {
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): Open sets it.
  const Batching& batching = *records_->batching;
  Scratch planning(Purpose::kPlan, context_);
  lanes_ = batching.lanes;
  stage_ = batching.stage;
  schedule_ = batching.schedule(planning, start.epoch);
}

std::shared_ptr<const EpochPlan> EpochPlan::OfNextEpoch() const {
  LoaderState start = start_;
  ++start.epoch;
  return std::make_shared<EpochPlan>(public_spec_, spec_, records_, start,
                                     rank_, ranks_);
}

int64_t EpochPlan::StepsFrom(int64_t consumed) const {
  return (std::max<int64_t>(schedule_->size() - consumed, 0) + stride() - 1) /
         stride();
}

void EpochPlan::LayOutStep(Scratch& planning, int64_t consumed,
                           BatchData& batch) const {
  PlanShare(planning, consumed, rank_, batch);
  LayOut(planning, batch);
  batch.step_plan = ranks_ > 1 ? shared_from_this() : nullptr;
  batch.step_consumed = consumed;
  batch.other_ranks.reset();
  batch.state = start_;
  batch.state.consumed = consumed + stride();
  if (batch.state.consumed >= schedule_->size()) {
    ++batch.state.epoch;
    batch.state.consumed = 0;
  }
}

Totals EpochPlan::TotalsOfOtherRanks(int64_t consumed) const {
  Scratch planning(Purpose::kPlan, context_);
  Totals totals = {.tokens = std::vector<int64_t>(spec_->fields.size())};
  BatchData other;
  for (int rank = 0; rank < ranks_; ++rank) {
    if (rank == rank_) continue;
    PlanShare(planning, consumed, rank, other);
    LayOut(planning, other);
    totals.rows += other.RealRows();
    for (int field = 0; field < std::ssize(totals.tokens); ++field) {
      totals.tokens[field] += other.RealTokens(field);
    }
  }
  return totals;
}

void EpochPlan::PlanRows(Scratch& planning, int64_t index,
                         BatchData& batch) const {
  batch.public_spec = public_spec_;
  batch.spec = spec_;
  batch.epoch_number = start_.epoch;
  batch.index = index;
  batch.records = records_;
  batch.epoch = context_;
  batch.plan.visits.clear();
  batch.plan.forced.clear();
  batch.plan.resets.clear();
  batch.plan.windows.clear();
  batch.plan.segments.clear();
  batch.plan.packed = spec_->packed.has_value();
  batch.plan.rows = batch.plan.first_lane = 0;
  schedule_->Rows(planning, index, batch.plan);
  batch.plan.real_rows = batch.plan.packed ? batch.plan.segments.back().row + 1
                                           : std::ssize(batch.plan.visits);
  batch.plan.rows = std::max(batch.plan.rows, batch.plan.real_rows);
}

void EpochPlan::PlanShare(Scratch& planning, int64_t consumed, int rank,
                          BatchData& batch) const {
  const int64_t index = lanes_ ? consumed : consumed + rank;
  PlanRows(planning, index % schedule_->size(), batch);
  if (lanes_) {
    KeepLanes(rank, ranks_, batch.plan);
  } else if (index >= schedule_->size()) {
    batch.plan.visits.resize(batch.plan.packed ? 0 : 1);
    batch.plan.segments.clear();
    batch.plan.real_rows = 0;
  }
}

const Totals* TotalsOfOtherRanks(const BatchData& batch) {
  if (batch.step_plan == nullptr) return nullptr;
  const std::lock_guard lock(batch.mutex);
  if (!batch.other_ranks) {
    batch.other_ranks =
        batch.step_plan->TotalsOfOtherRanks(batch.step_consumed);
  }
  return &*batch.other_ranks;
}

}  // namespace shapeline::internal
