#pragma once

#include "absl/status/statusor.h"
#include "shapeline/pipeline/batch_source.h"
#include "shapeline/train/fit_options.h"
#include "shapeline/train/internal/step/learner.h"

namespace shapeline::nn::internal {

// Trainer::Fit.
absl::StatusOr<Progress> Fit(Learner& learner, BatchSource& source,
                             const FitOptions& options);

}  // namespace shapeline::nn::internal
