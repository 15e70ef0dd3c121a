#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/train/internal/step/loss_totals.h"
#include "shapeline/train/internal/step/skip_list.h"
#include "shapeline/train/internal/step/staging.h"
#include "shapeline/train/internal/step/step_memory.h"
#include "shapeline/train/internal/step/value_check.h"
#include "shapeline/train/internal/step/weight_updater.h"

namespace shapeline::nn::internal {

// Over the batches of all ranks.
struct StepResult {
  std::vector<LossTotals> totals = {};  // For each objective.
  int64_t rows = 0;
  int64_t rows_with_bad_values = 0;
};

// Runs the losses on one batch. It queues all of a step, the update too, and
// only then waits for the device. The ranks call it together.
class StepRunner {
 public:
  // The references must outlive it.
  StepRunner(const TrainerConfig& config, TrainerState& state,
             StepMemory& memory, SkipList& skips, WeightUpdater updater);

  // Trainer::Step.
  absl::StatusOr<double> Train(const Batch& batch, const StepOptions& options);

  // Goes on from TrainerState::evaluation. `next` is as in StepOptions.
  absl::StatusOr<StepResult> Evaluate(const Batch& batch, const Batch* next);

 private:
  struct GradientNorms {
    float local = 0;
    float global = 0;  // Only for several ranks.
  };

  // A loss or a gradient that is not finite changes nothing, and is an error.
  absl::StatusOr<StepResult> Run(const Computation& computation,
                                 const Batch& batch, const StepOptions& options,
                                 CarriedState& carried);
  BadValues TakeBadValues(const Computation& computation, const Batch& batch);
  // Every rank's list gets those of all ranks, so that the outcome does not
  // depend on where a record falls.
  absl::Status AdmitFromAllRanks(absl::Span<const BadRecord> own);
  // This rank's counts, with no sums yet.
  StepResult Count(const Pass& whole, const Batch& batch) const;
  // Returns the index of this rank's first row among those of all ranks.
  absl::StatusOr<int64_t> AllReduceCounts(const Batch& batch,
                                          StepResult& result);
  std::vector<LossResults> LossOutputs(const StepResult& result) const;
  absl::StatusOr<GradientNorms> DownloadSums(StepResult& result);
  absl::Status CheckFinite(const StepResult& result, float local_norm,
                           const Feed& feed, const BatchLayout& batch) const;
  absl::Status AllReduceSums(bool training, StepResult& result);

  const TrainerConfig& config_;
  TrainerState& state_;
  StepMemory& memory_;
  SkipList& skips_;
  const Computation training_;
  const Computation evaluation_;
  Staging staging_;
  WeightUpdater updater_;
  // The next batch, if it was checked while the device ran the last. It is held
  // so that no other gets its memory, by which it is known.
  std::optional<Batch> checked_;
  BadValues found_in_checked_;
};

}  // namespace shapeline::nn::internal
