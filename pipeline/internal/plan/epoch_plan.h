#pragma once

#include <cstdint>
#include <memory>

#include "shapeline/pipeline/internal/plan/batch_data.h"

namespace shapeline::internal {

// One epoch's batches, and this rank's share of them. A step is named by the
// number of batches that all ranks have consumed before it. Thread-safe.
class EpochPlan {
 public:
  // `start` gives the seed, the epoch and the fingerprints.
  EpochPlan(std::shared_ptr<const Spec> spec,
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

  // Lays out this rank's batch, with the other ranks' totals. `other` is a
  // buffer for theirs.
  void LayOutStep(Scratch& planning, int64_t consumed, BatchData& batch,
                  BatchData& other) const;

  // Sets `batch.plan` to the rows that this rank loads in a step.
  void PlanShare(Scratch& planning, int64_t consumed, BatchData& batch) const {
    PlanShare(planning, consumed, rank_, batch);
  }

  // Sets `batch.plan` to all the rows of one of the schedule's batches.
  void PlanRows(Scratch& planning, int64_t index, BatchData& batch) const;

 private:
  void PlanShare(Scratch& planning, int64_t consumed, int rank,
                 BatchData& batch) const;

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

}  // namespace shapeline::internal
