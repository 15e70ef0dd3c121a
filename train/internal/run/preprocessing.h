#pragma once

#include <string>
#include <vector>

#include "shapeline/pipeline/spec.h"
#include "shapeline/train/internal/run/trainer_core.h"

namespace shapeline::nn::internal {

// A warning for each input that `given` makes in another way than the
// data that the weights were trained on. Where either way is not known, as for
// a batch of the user's own tensors, there is none.
std::vector<std::string> ComparePreprocessing(const TrainerCore& core,
                                              const Spec& given);

// Adds to an error of loading weights how the inputs differ from their file's.
absl::Status WithLikelyCauses(const absl::Status& error, const Graph& graph,
                              const Spec& file);

}  // namespace shapeline::nn::internal
