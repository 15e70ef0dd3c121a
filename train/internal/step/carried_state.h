#pragma once

#include <cstdint>
#include <map>

#include "absl/status/status.h"
#include "shapeline/pipeline/batch.h"
#include "shapeline/train/internal/backend/ranks.h"
#include "shapeline/train/internal/graph/graph.h"
#include "shapeline/train/internal/step/weight_table.h"

namespace shapeline::nn::internal {

// What the stateful layers carry from one batch of lanes to the next. A step
// reads one copy and writes another, so one that fails changes nothing.
class CarriedState {
 public:
  // The floats that the nodes `order` take for so many lanes.
  static int64_t SizeFor(const Graph& graph, absl::Span<const int> order,
                         int64_t lanes);
  int64_t size() const;

  // Call these around a step over the nodes `order`.
  absl::Status Prepare(Backend& backend, const Graph& graph,
                       absl::Span<const int> order, const BatchLayout& batch);
  void Commit(absl::Span<const int> order);

  // From a row of the batch on.
  RnnState Of(int node, int64_t first_row) const;

  // As tensors "state/LAYER/FIRST LANE" of f32[lanes, width], with the lanes of
  // all ranks, which call it together.
  absl::Status Read(Backend& backend, Ranks& ranks, const Graph& graph,
                    TensorMap& tensors) const;
  // Takes those out of `tensors`.
  absl::Status Write(const Graph& graph, TensorMap& tensors);

 private:
  struct Lanes {
    int64_t first = 0;
    int64_t count = 0;
    int64_t width = 0;
    Buffer now = {};
    Buffer next = {};
  };

  struct Saved {
    int64_t first = 0;
    Tensor values = {};
  };

  // With the states that were saved for these lanes, or else zeros.
  absl::Status Start(Backend& backend, int node, Lanes lanes);

  std::map<int, Lanes> by_node_;
  // What Write took, until a batch shows which lanes are this rank's.
  std::map<int, Saved> saved_;
};

// Ok if the graph has no stateful layer, or the rows of such batches are lanes.
absl::Status CheckLanes(const Graph& graph, const Spec& spec);

}  // namespace shapeline::nn::internal
