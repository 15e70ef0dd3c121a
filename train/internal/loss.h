#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "shapeline/pipeline/spec.h"
#include "shapeline/train/internal/backend.h"
#include "shapeline/train/internal/layer.h"

namespace shapeline::nn::internal {

// Compares an output with a target, real step by real step. It is immutable.
class Loss {
 public:
  virtual ~Loss() = default;

  virtual std::string Describe() const = 0;

  // What else it measures for each step.
  virtual std::vector<std::string> Metrics() const = 0;

  // Errors need only give the cause.
  virtual absl::Status Check(const FieldSpec& output,
                             const FieldSpec& target) const = 0;

  // Sets `sums` to the sums over real steps of the loss and of each metric. If
  // the output has a gradient, adds `scale` times the first sum's to it. The
  // two operands have the same lengths, but may be padded differently.
  virtual void Run(Backend& backend, const Operand& output,
                   const Operand& target, float scale, Floats sums) const = 0;
};

}  // namespace shapeline::nn::internal
