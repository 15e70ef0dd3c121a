#pragma once

#include <string>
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

// The three forms of Trainer::PredictOne.
absl::StatusOr<Tensor> PredictFile(TrainerCore& core, const std::string& path,
                                   const std::vector<OpPtr>& ops, int node);
absl::StatusOr<Tensor> PredictArray(TrainerCore& core, const Tensor& input,
                                    int node);
absl::StatusOr<Tensor> PredictRecord(TrainerCore& core, const Dataset& record,
                                     int node);

}  // namespace shapeline::nn::internal
