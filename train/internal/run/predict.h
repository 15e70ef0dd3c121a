#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/batch.h"
#include "shapeline/train/internal/run/trainer_core.h"
#include "shapeline/train/prediction.h"

namespace shapeline::nn::internal {

// Trainer::Predict, for these nodes of the graph.
absl::StatusOr<std::vector<Prediction>> Predict(TrainerCore& core,
                                                const Batch& batch,
                                                std::vector<int> nodes);

}  // namespace shapeline::nn::internal
