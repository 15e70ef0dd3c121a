#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "shapeline/train/fit_options.h"
#include "shapeline/train/internal/persist/checkpoint.h"
#include "shapeline/train/internal/run/trainer_core.h"

namespace shapeline::nn::internal {

// The validation of one call of Fit. All that it remembers is in the RunState,
// and so in each checkpoint. The ranks call it together.
class Validator {
 public:
  // The references must outlive it.
  Validator(TrainerCore& core, const ValidationOptions& options, RunState& run)
      : core_(core),
        options_(options),
        loader_(dynamic_cast<Loader*>(options.source)),
        run_(run) {}

  // Checks the data. If that or the metric is not the checkpoint's, it scores
  // the best model again, so that later results can be compared with it.
  absl::Status Start();

  // Whether the weights as they are now have yet to be validated. That is also
  // so after resuming from a checkpoint that was saved just before it.
  bool IsDue() const;
  absl::Status Validate();

  bool IsOutOfPatience() const {
    return options_.patience > 0 &&
           run_.validations_since_best >= options_.patience;
  }

  // Gives the trainer the best weights, if any were kept.
  absl::Status RestoreBest();

 private:
  using Metrics = std::map<std::string, double>;

  uint64_t Criterion() const;
  absl::StatusOr<Evaluation> EvaluateSource();
  absl::StatusOr<Metrics> Score();
  bool OnlyLossHasMoved(const Metrics& metrics) const;
  bool Improves(const Metrics& metrics) const;

  TrainerCore& core_;
  const ValidationOptions& options_;
  Loader* const loader_;  // The source, if it is one.
  RunState& run_;
};

}  // namespace shapeline::nn::internal
