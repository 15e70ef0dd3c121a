#pragma once

#include <cstdint>

#include "shapeline/train/internal/step/carried_state.h"
#include "shapeline/train/internal/step/parameters.h"

namespace shapeline::nn::internal {

// What a trainer keeps from one step to the next.
struct TrainerState {
  // In floats of device memory.
  int64_t size() const {
    return parameters.size() + training.size() + evaluation.size() +
           prediction.size();
  }

  Parameters parameters;
  // Dropout follows from these two. The optimizer needs the count too.
  uint64_t seed = 0;
  int64_t updates = 0;
  CarriedState training = {};
  CarriedState evaluation = {};
  CarriedState prediction = {};
};

}  // namespace shapeline::nn::internal
