#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "shapeline/train/internal/backend/backend.h"

namespace shapeline::nn::internal {

struct Update {
  // Counted from 1.
  int64_t number = 0;
  double rate_scale = 1;
  // One float. If it is NaN, nothing changes.
  ConstFloats gradient_scale = {};
  // All the model's weights, end to end.
  int64_t count = 0;
  Variable weights = {};
  // `count` floats for each of Optimizer::Slots.
  std::vector<Floats> slots = {};
};

class Optimizer {
 public:
  virtual ~Optimizer() = default;

  // Checks the options.
  virtual absl::Status Check() const = 0;

  // The names of the numbers that it keeps for each weight. They start at zero.
  virtual std::vector<std::string> Slots() const = 0;

  virtual void Apply(Backend& backend, const Update& update) const = 0;
};

}  // namespace shapeline::nn::internal
