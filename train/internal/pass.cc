#include "shapeline/train/internal/pass.h"

#include <algorithm>
#include <utility>

#include "shapeline/train/internal/errors.h"
#include "shapeline/train/internal/inputs.h"

namespace shapeline::nn::internal {

absl::StatusOr<Pass> Pass::Plan(const Graph& graph, Backend& backend,
                                const BatchLayout& batch, Goal goal, int node) {
  Pass pass(graph, backend, goal,
            goal == Goal::kValue
                ? graph.Ancestry({node})
                : graph.Ancestry({graph.output, graph.target}));
  SL_RETURN_IF_ERROR(pass.PlanExtents(batch));
  if (goal != Goal::kValue) SL_RETURN_IF_ERROR(pass.CheckTargetLengths(batch));
  pass.PlanMemory();
  return pass;
}

Pass::Pass(const Graph& graph, Backend& backend, Goal goal,
           std::vector<int> order)
    : graph_(&graph),
      backend_(&backend),
      goal_(goal),
      order_(std::move(order)),
      slots_(graph.nodes.size()) {}

absl::Status Pass::PlanExtents(const BatchLayout& batch) {
  for (const int index : order_) {
    const Node& node = graph_->nodes[index];
    Extents& extents = slots_[index].operand.extents;
    if (node.layer) {
      extents = node.layer->OutputExtents(InputsOf(index), batch.weights());
    } else {
      absl::StatusOr<Extents> found = InputExtents(node.spec, batch);
      if (!found.ok()) return WithContext(node.label, found.status());
      extents = *std::move(found);
    }
  }
  return absl::OkStatus();
}

absl::Status Pass::CheckTargetLengths(const BatchLayout& batch) const {
  const Extents& ours = operand(graph_->output).extents;
  const Extents& theirs = operand(graph_->target).extents;
  const std::string& output = graph_->nodes[graph_->output].spec.name;
  const std::string& target = graph_->nodes[graph_->target].spec.name;
  for (int64_t row = 0; row < ours.rows; ++row) {
    if (ours.lengths[row] == theirs.lengths[row]) continue;
    return BadData(graph_->loss_label, ": record ", Quote(batch.keys()[row]),
                   " has ", ours.lengths[row], " steps of ", Quote(output),
                   " but ", theirs.lengths[row], " of ", Quote(target));
  }
  return absl::OkStatus();
}

void Pass::PlanMemory() {
  const auto take = [&](int64_t count) {
    return std::exchange(size_, size_ + Aligned(count));
  };
  int64_t scratch = 0;
  for (const int index : order_) {
    const Node& node = graph_->nodes[index];
    Slot& slot = slots_[index];
    slot.values_offset = take(slot.operand.extents.elements());
    if (!node.layer) continue;

    slot.has_gradient = goal_ == Goal::kGradients &&
                        (!node.weights.empty() ||
                         std::ranges::any_of(node.inputs, [&](int input) {
                           return slots_[input].has_gradient;
                         }));
    if (slot.has_gradient) {
      slot.gradient_offset = take(slot.operand.extents.elements());
    }
    const Space space = node.layer->Needs(CallOf(index, Floats()));
    slot.reserve_offset = take(space.reserve);
    scratch = std::max(scratch, space.scratch);
  }
  scratch_offset_ = take(scratch);
}

void Pass::Place(const WeightTable& table, const Variable& weights,
                 Floats memory) {
  for (const int index : order_) {
    Slot& slot = slots_[index];
    slot.weights = table.Of(index, weights);
    slot.operand.values = memory + slot.values_offset;
    if (slot.has_gradient) {
      slot.operand.gradient = memory + slot.gradient_offset;
      backend_->Zero(slot.operand.gradient, slot.operand.extents.elements());
    }
  }
}

absl::Status Pass::Run(const Batch& batch, const WeightTable& table,
                       const Variable& weights, Floats memory, Floats sums) {
  Place(table, weights, memory);
  for (const int index : order_) {
    const Node& node = graph_->nodes[index];
    if (node.layer) {
      node.layer->Forward(CallOf(index, memory));
    } else {
      SL_ASSIGN_OR_RETURN(const TensorRef values, batch.tensor(node.spec.name));
      UploadInput(*backend_, values, operand(index));
    }
  }
  if (goal_ == Goal::kValue) return absl::OkStatus();

  const Operand& output = operand(graph_->output);
  const int64_t count = std::max<int64_t>(output.extents.real_steps(), 1);
  graph_->loss->Run(*backend_, output, operand(graph_->target),
                    1.0F / static_cast<float>(count), sums);
  for (auto index = order_.rbegin(); index != order_.rend(); ++index) {
    if (!slots_[*index].has_gradient) continue;
    graph_->nodes[*index].layer->Backward(CallOf(*index, memory));
  }
  return absl::OkStatus();
}

std::vector<const Operand*> Pass::InputsOf(int node) const {
  const std::vector<int>& inputs = graph_->nodes[node].inputs;
  std::vector<const Operand*> operands(inputs.size());
  std::ranges::transform(inputs, operands.begin(),
                         [&](int input) { return &operand(input); });
  return operands;
}

LayerCall Pass::CallOf(int node, Floats memory) const {
  const Slot& slot = slots_[node];
  LayerCall call = {*backend_, InputsOf(node), slot.operand, slot.weights};
  if (memory) {
    call.space = {.scratch = memory + scratch_offset_,
                  .reserve = memory + slot.reserve_offset};
  }
  return call;
}

}  // namespace shapeline::nn::internal
