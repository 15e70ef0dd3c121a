#pragma once

#include <cstdint>
#include <memory>

#include "shapeline/pipeline/internal/plan/batch_data.h"

namespace shapeline::internal {

// One epoch's batches, and this rank's share of them. A step is named by the
// number of batches that all ranks have consumed before it. Thread-safe.
class EpochPlan : public std::enable_shared_from_this<EpochPlan> {
 public:
  // The specs are as in BatchData. `start` gives the seed, the epoch and the
  // fingerprints.
  EpochPlan(std::shared_ptr<const Spec> public_spec,
            std::shared_ptr<const Spec> spec,
            std::shared_ptr<const Records> records, const LoaderState& start,
            int rank, int ranks);

  std::shared_ptr<const EpochPlan> OfNextEpoch() const;

  const Spec& spec() const { return *spec_; }
  const Records& records() const { return *records_; }
  const LoaderState& start() const { return start_; }
  const std::shared_ptr<EpochContext>& context() const { return context_; }
  const Schedule& schedule() const { return *schedule_; }
  bool lanes() const { return lanes_; }
  const std::string& stage() const { return stage_; }

  // How many batches one step consumes.
  int64_t stride() const { return lanes_ ? 1 : ranks_; }
  int64_t StepsFrom(int64_t consumed) const;

  // Lays out this rank's batch. With several ranks, a shared_ptr must own this.
  void LayOutStep(Scratch& planning, int64_t consumed, BatchData& batch) const;

  Totals TotalsOfOtherRanks(int64_t consumed) const;

  // Sets `batch.plan` to the rows that this rank loads in a step.
  void PlanShare(Scratch& planning, int64_t consumed, BatchData& batch) const {
    PlanShare(planning, consumed, rank_, batch);
  }

  // Sets `batch.plan` to all the rows of one of the schedule's batches.
  void PlanRows(Scratch& planning, int64_t index, BatchData& batch) const;

 private:
  void PlanShare(Scratch& planning, int64_t consumed, int rank,
                 BatchData& batch) const;

  std::shared_ptr<const Spec> public_spec_;
  std::shared_ptr<const Spec> spec_;
  std::shared_ptr<const Records> records_;
  LoaderState start_;
  int rank_;
  int ranks_;
  bool lanes_ = false;
  std::string stage_;
  std::shared_ptr<EpochContext> context_;
  SchedulePtr schedule_;
};

// Null if there is one rank. The first call works them out.
const Totals* TotalsOfOtherRanks(const BatchData& batch);

}  // namespace shapeline::internal
