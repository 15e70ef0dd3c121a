#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/batch.h"
#include "shapeline/train/internal/backend.h"
#include "shapeline/train/internal/graph.h"
#include "shapeline/train/internal/weight_table.h"

namespace shapeline::nn::internal {

// One batch's way through a graph. It is planned from the batch's extents
// alone, so the memory that a plan reports is the memory that a step takes.
class Pass {
 public:
  enum class Goal : uint8_t {
    kValue,      // Of one node.
    kLoss,       // The loss and its metrics.
    kGradients,  // Those, and the gradients of the weights.
  };

  // `node` matters for kValue alone. The graph and the back end must outlive
  // the pass.
  static absl::StatusOr<Pass> Plan(const Graph& graph, Backend& backend,
                                   const BatchLayout& batch, Goal goal,
                                   int node = 0);

  // The floats of device memory that Run needs.
  int64_t size() const { return size_; }

  // Unless the goal is kValue, it sets `sums` as Loss::Run does. For kGradients
  // it adds the gradient of the mean loss to that of `weights`.
  absl::Status Run(const Batch& batch, const WeightTable& table,
                   const Variable& weights, Floats memory, Floats sums);

  // Its pointers are into the memory of the last Run.
  const Operand& operand(int node) const { return slots_[node].operand; }

 private:
  // A node's share of the pass. Offsets count floats.
  struct Slot {
    Operand operand = {};
    std::vector<Variable> weights = {};
    bool has_gradient = false;
    int64_t values_offset = 0;
    int64_t gradient_offset = 0;
    int64_t reserve_offset = 0;
  };

  Pass(const Graph& graph, Backend& backend, Goal goal, std::vector<int> order);

  absl::Status PlanExtents(const BatchLayout& batch);
  absl::Status CheckTargetLengths(const BatchLayout& batch) const;
  void PlanMemory();
  void Place(const WeightTable& table, const Variable& weights, Floats memory);

  std::vector<const Operand*> InputsOf(int node) const;
  LayerCall CallOf(int node, Floats memory) const;

  const Graph* graph_;
  Backend* backend_;
  Goal goal_;
  std::vector<int> order_;
  std::vector<Slot> slots_;  // One for each node of the graph.
  int64_t scratch_offset_ = 0;
  int64_t size_ = 0;
};

}  // namespace shapeline::nn::internal
