#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/train/internal/backend.h"
#include "shapeline/train/internal/graph.h"
#include "shapeline/train/internal/pass.h"
#include "shapeline/train/internal/weight_table.h"
#include "shapeline/train/trainer.h"

namespace shapeline::nn::internal {

// Of one batch.
struct Measurement {
  // The real steps, or for a loss without steps the real rows.
  int64_t count = 0;
  // Summed over those: the loss, then its metrics.
  std::vector<float> sums = {};
  double gradient_norm = 0;
};

// A trainer's device memory, and all that it does with one batch.
class Learner {
 public:
  enum class Contents : uint8_t { kWeights, kWeightsAndOptimizer };

  // Requires a graph that is trainable, and sound options.
  Learner(const Graph& graph, std::shared_ptr<Backend> backend,
          TrainerOptions options);

  // Call it before anything else.
  absl::Status Initialize();

  const Graph& graph() const { return graph_; }

  // These are as in Trainer.
  absl::StatusOr<double> Step(const Batch& batch, double rate_scale);
  absl::StatusOr<Prediction> Predict(const Batch& batch, int node);
  absl::StatusOr<int64_t> PeakBytes(const Loader& loader, int64_t epoch);

  // Refuses a loss or a gradient that is not finite.
  absl::StatusOr<Measurement> Measure(const Batch& batch, Pass::Goal goal);

  absl::StatusOr<TensorMap> Read(Contents contents);
  // All or nothing.
  absl::Status Write(const TensorMap& tensors, Contents contents);

  // How many times the optimizer has run, which is part of its state.
  int64_t updates() const { return updates_; }
  void set_updates(int64_t updates) { updates_ = updates; }

 private:
  // One array in the layout of `table_`.
  struct Array {
    std::string prefix;  // Of its tensors' names.
    Floats data;
  };

  absl::Status Run(Pass& pass, const Batch& batch);
  void Upload(const std::vector<float>& values, Floats to);
  absl::Span<const Array> ArraysOf(Contents contents) const;

  const Graph graph_;
  const WeightTable table_;
  const TrainerOptions options_;
  const std::shared_ptr<Backend> backend_;

  Buffer lasting_;  // Holds the next three.
  Variable weights_;
  std::vector<Array> arrays_;  // The weights, then the optimizer's slots.
  Floats results_;             // The gradient's norm, then the loss's sums.
  Buffer step_memory_;         // As large as the largest pass so far.
  int64_t updates_ = 0;
};

}  // namespace shapeline::nn::internal
