#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "shapeline/train/internal/step/trainer_config.h"
#include "shapeline/train/internal/step/weight_table.h"

namespace shapeline::nn::internal {

// The weights, their gradient and the optimizer's state, in one allocation.
class Parameters {
 public:
  enum class Contents : uint8_t { kWeights, kWeightsAndOptimizer };

  // With the initial weights. The back end must outlive the result.
  static absl::StatusOr<Parameters> Create(const TrainerConfig& config);

  // In floats of device memory.
  int64_t size() const { return memory_.size(); }

  const WeightTable& table() const { return table_; }
  Variable weights() const { return weights_; }
  // One array for each of Optimizer::Slots.
  std::vector<Floats> optimizer_slots() const;
  // See StepScalar.
  Floats step_scalars() const {
    return weights_.gradient + table_.trainable_size();
  }

  absl::StatusOr<TensorMap> Read(Contents contents) const;
  // Changes nothing unless the names and shapes are exactly the model's.
  absl::Status Write(const TensorMap& tensors, Contents contents);

 private:
  // One array in the layout of `table_`.
  struct Array {
    std::string prefix;  // Of its tensors' names.
    Floats data;
    int64_t size;
  };

  explicit Parameters(const TrainerConfig& config)
      : backend_(config.backend.get()), table_(config.graph) {}

  absl::Span<const Array> ArraysOf(Contents contents) const;

  Backend* backend_;
  WeightTable table_;
  Buffer memory_;
  Variable weights_;
  std::vector<Array> arrays_;  // The weights, then the optimizer's slots.
};

}  // namespace shapeline::nn::internal
