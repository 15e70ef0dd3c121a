#pragma once

#include <string>
#include <vector>

#include "shapeline/pipeline/spec.h"
#include "shapeline/train/internal/run/trainer_core.h"

namespace shapeline::nn::internal {

// A warning for each input of floats that `given` makes in another way than the
// data that the weights were trained on. Where either way is not known, as for
// a batch of the user's own tensors, there is none.
std::vector<std::string> ComparePreprocessing(const TrainerCore& core,
                                              const Spec& given);

}  // namespace shapeline::nn::internal
