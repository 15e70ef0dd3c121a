#pragma once

#include "absl/status/statusor.h"
#include "shapeline/pipeline/batch_source.h"
#include "shapeline/train/internal/run/trainer_core.h"

namespace shapeline::nn::internal {

// Trainer::Evaluate.
absl::StatusOr<Evaluation> Evaluate(TrainerCore& core, BatchSource& source);

}  // namespace shapeline::nn::internal
