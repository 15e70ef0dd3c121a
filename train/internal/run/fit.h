#pragma once

#include "absl/status/statusor.h"
#include "shapeline/pipeline/batch_source.h"
#include "shapeline/train/fit_options.h"
#include "shapeline/train/internal/run/trainer_core.h"

namespace shapeline::nn::internal {

// Trainer::Fit.
absl::StatusOr<Progress> Fit(TrainerCore& core, BatchSource& source,
                             const FitOptions& options);

}  // namespace shapeline::nn::internal
