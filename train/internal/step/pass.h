#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/batch.h"
#include "shapeline/train/internal/step/arena.h"
#include "shapeline/train/internal/step/carried_state.h"
#include "shapeline/train/internal/step/feed.h"
#include "shapeline/train/internal/step/weight_table.h"

namespace shapeline::nn::internal {

// What to compute of a graph. The graph and the back end must outlive it.
struct Computation {
  static Computation Outputs(const Graph& graph, Backend& backend,
                             std::vector<int> nodes);
  // The losses and their metrics, and in training the weights' gradients.
  static Computation Losses(const Graph& graph, Backend& backend,
                            bool training);

  bool has_losses() const { return outputs.empty(); }

  const Graph& graph;
  Backend& backend;
  std::vector<int> order;  // All the nodes that it takes.
  std::vector<int> outputs = {};
  bool training = false;
};

// Whole fields of a batch that are on the device already, by node.
using StagedInputs = std::map<int, ConstFloats>;

// What a pass runs on. Each span has an item for each objective.
struct PassContext {
  const Batch& batch;
  const WeightTable& table;
  Variable weights;
  const CarriedState& state;
  Floats memory;
  uint64_t seed = 0;  // Of the step.
  absl::Span<const LossResults> results = {};
  absl::Span<LossSums> host_sums = {};
  // Of the batch among the rows of all ranks, so that dropout ignores ranks.
  int64_t first_row = 0;
  StagedInputs staged = {};
};

// The forward and backward pass of one micro-batch. It is planned from their
// extents alone, so the memory that a plan reports is the memory that a step
// takes.
class Pass {
 public:
  // The computation must outlive the pass.
  static absl::StatusOr<Pass> Plan(const Computation& computation, Feed feed);

  const Feed& feed() const { return feed_; }

  // The floats of device memory that Run needs.
  int64_t size() const { return size_; }

  // Why the back end cannot run it. Ok if it can.
  const absl::Status& status() const { return status_; }

  // Adds to the losses' results, and in training to the weights' gradients. It
  // requires that the rows meet the graph's Matches and pass Loss::CheckLabels.
  absl::Status Run(const PassContext& context);

  // What these rows add to the divisors of an objective's sums.
  LossSums Count(const Objective& objective, const Batch& batch) const;

  // Of a value that is an output of the computation, the numbers are those of
  // the last Run.
  const Operand& operand(int node) const { return slots_[node].operand; }

 private:
  // A node's part of the pass.
  struct Slot {
    Operand operand = {};
    std::vector<Variable> weights = {};
    std::vector<int32_t> ids = {};
    std::vector<float> mask = {};
    bool has_gradient = false;
    bool keeps_last_state = false;
    bool gradient_begun = false;
    // Blocks of the arena.
    int values = 0;
    int gradient = 0;
    int reserve = 0;
    int initial_state = 0;
    int last_state = 0;
    int last_state_gradient = 0;
    int discarded_gradients = 0;
    int forward_scratch = 0;
    int backward_scratch = 0;
  };

  Pass(const Computation& computation, Feed feed);

  absl::Status PlanExtents();
  void PlanMemory();

  void Place(const PassContext& context, int node);
  absl::Status Upload(const PassContext& context, int node);
  absl::Status Forward(const PassContext& context, int node);
  absl::Status RunLoss(const PassContext& context, size_t index);
  absl::Status Backward(const PassContext& context, int node);
  void BeginGradient(int node);

  int64_t LastStateSize(int node) const;
  LossMask MaskOf(const Objective& objective, ConstFloats values) const;
  std::vector<const Operand*> InputsOf(int node) const;
  LayerCall CallOf(int node) const;
  LayerCall CallOf(const PassContext& context, int node, int scratch) const;

  const Computation* computation_;
  Feed feed_;
  std::vector<Slot> slots_;  // One for each node of the graph.
  Arena arena_;
  int loss_scratch_ = 0;
  int64_t size_ = 0;
  absl::Status status_;
};

}  // namespace shapeline::nn::internal
