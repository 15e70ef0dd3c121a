#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "shapeline/train/internal/step/weight_table.h"
#include "shapeline/train/weight_options.h"

namespace shapeline::nn::internal {

// Replaces some of a model's `weights`, as Trainer::LoadWeights says. `spec`
// gets the file's, if it has one.
absl::StatusOr<LoadWeightsReport> LoadPartially(
    const std::string& path, const LoadWeightsOptions& options,
    TensorMap& weights, Spec& spec);

}  // namespace shapeline::nn::internal
