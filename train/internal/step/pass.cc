#include "shapeline/train/internal/step/pass.h"

#include <algorithm>
#include <utility>

#include "shapeline/base/hash.h"

namespace shapeline::nn::internal {

Computation Computation::Outputs(const Graph& graph, Backend& backend,
                                 std::vector<int> nodes) {
  return {graph, backend, graph.Ancestry(nodes), std::move(nodes)};
}

Computation Computation::Losses(const Graph& graph, Backend& backend,
                                bool training) {
  return {graph, backend, graph.LossOrder(), {}, training};
}

absl::StatusOr<Pass> Pass::Plan(const Computation& computation, Feed feed) {
  Pass pass(computation, std::move(feed));
  SL_RETURN_IF_ERROR(pass.PlanExtents());
  pass.PlanMemory();
  return pass;
}

Pass::Pass(const Computation& computation, Feed feed)
    : computation_(&computation),
      feed_(std::move(feed)),
      slots_(computation.graph.nodes.size()) {}

absl::Status Pass::PlanExtents() {
  for (const int index : computation_->order) {
    const Node& node = computation_->graph.nodes[index];
    Slot& slot = slots_[index];
    if (!node.layer) {
      slot.operand.extents = feed_.inputs[index];
      continue;
    }
    absl::StatusOr<Extents> extents =
        node.layer->OutputExtents({InputsOf(index), node.spec, feed_.weights});
    if (!extents.ok()) return WithContext(node.label, extents.status());
    slot.operand.extents = *std::move(extents);
    slot.has_gradient = computation_->training &&
                        (!node.weights.empty() ||
                         std::ranges::any_of(node.inputs, [&](int input) {
                           return slots_[input].has_gradient;
                         }));
  }
  return absl::OkStatus();
}

// The i-th node runs forward at time i and backward at 2 * turn - i, where
// `turn` is the time of the losses.
void Pass::PlanMemory() {
  const Graph& graph = computation_->graph;
  const int turn = static_cast<int>(computation_->order.size());
  std::vector<int> last_reader(slots_.size());
  for (int time = 0; time < turn; ++time) {
    for (const int input : graph.nodes[computation_->order[time]].inputs) {
      last_reader[input] = time;
    }
  }
  for (const int node : computation_->outputs) last_reader[node] = turn;
  int64_t loss_scratch = 0;
  for (const Objective& objective : graph.objectives) {
    if (!computation_->has_losses()) break;
    last_reader[objective.output] = last_reader[objective.target] = turn;
    const WorkspaceSize space = objective.loss->WorkspaceFor(
        computation_->backend, operand(objective.output).extents,
        operand(objective.target).extents);
    loss_scratch = std::max(loss_scratch, space.scratch);
  }
  loss_scratch_ = arena_.Add(loss_scratch, turn, turn);

  for (int time = 0; time < turn; ++time) {
    const int index = computation_->order[time];
    const Node& node = graph.nodes[index];
    Slot& slot = slots_[index];
    const int64_t size = slot.operand.extents.elements();
    const int back = 2 * turn - time;
    slot.values = arena_.Add(
        size, time, computation_->training ? back : last_reader[index]);
    if (!node.layer) continue;

    const WorkspaceSize space = node.layer->WorkspaceFor(CallOf(index));
    if (status_.ok()) status_ = WithContext(node.label, space.status);
    const int done = slot.has_gradient ? back : time;
    slot.reserve = arena_.Add(space.reserve, time, done);
    slot.initial_state =
        arena_.Add(feed_.rows() * node.state_width(), time, done);
    slot.forward_scratch = arena_.Add(space.scratch, time, time);
    if (!slot.has_gradient) continue;
    slot.backward_scratch = arena_.Add(space.scratch, back, back);
    slot.gradient = arena_.Add(size, 2 * turn - last_reader[index], back);
  }
  size_ = arena_.LayOut();
}

absl::Status Pass::Run(const PassContext& context) {
  for (const int index : computation_->order) {
    Slot& slot = slots_[index];
    slot.weights = context.table.Of(index, context.weights);
    slot.operand.values = context.memory + arena_.offset(slot.values);
    if (slot.has_gradient) {
      slot.operand.gradient = context.memory + arena_.offset(slot.gradient);
    }
    if (computation_->graph.nodes[index].layer) {
      Forward(context, index);
    } else {
      SL_RETURN_IF_ERROR(Upload(context, index));
    }
  }
  for (size_t index = 0; index < context.results.size(); ++index) {
    SL_RETURN_IF_ERROR(RunLoss(context, index));
  }
  for (auto index = computation_->order.rbegin();
       index != computation_->order.rend(); ++index) {
    if (slots_[*index].has_gradient) Backward(context, *index);
  }
  return absl::OkStatus();
}

absl::Status Pass::Upload(const PassContext& context, int node) {
  Slot& slot = slots_[node];
  SL_ASSIGN_OR_RETURN(
      const TensorRef field,
      context.batch.tensor(computation_->graph.nodes[node].spec.name));
  if (const auto staged = context.staged.find(node);
      staged != context.staged.end()) {
    CopyFloats(computation_->backend, staged->second, field.shape,
               feed_.first_row, slot.operand);
    return absl::OkStatus();
  }
  if (field.dtype == DType::kF32) {
    UploadFloats(computation_->backend, field, feed_.first_row, slot.operand);
    return absl::OkStatus();
  }
  slot.ids = ReadIds(field, feed_.first_row, slot.operand.extents);
  slot.operand.ids = slot.ids;
  computation_->backend.Upload(
      {reinterpret_cast<const std::byte*>(slot.ids.data()),
       slot.ids.size() * sizeof(int32_t)},
      slot.operand.values.As<std::byte>());
  return absl::OkStatus();
}

void Pass::Forward(const PassContext& context, int node) {
  const Layer& layer = *computation_->graph.nodes[node].layer;
  if (const int64_t width = layer.StateWidth(); width > 0) {
    // A row that is reset counts as padding here, and so gets zeros.
    Extents continuing = Extents::Vectors(feed_.weights, width);
    for (int64_t row = 0; row < continuing.rows; ++row) {
      if (context.batch.resets()[feed_.first_row + row] != 0) {
        continuing.lengths[row] = 0;
      }
    }
    computation_->backend.Copy(
        {continuing, continuing, width},
        context.state.Of(node, feed_.first_row).initial,
        context.memory + arena_.offset(slots_[node].initial_state));
  }
  layer.Forward(CallOf(context, node, slots_[node].forward_scratch));
}

absl::Status Pass::RunLoss(const PassContext& context, size_t index) {
  const Objective& objective = computation_->graph.objectives[index];
  BeginGradient(objective.output);
  return objective.loss->Run(
      {.backend = computation_->backend,
       .output = operand(objective.output),
       .target = operand(objective.target),
       .target_spec = computation_->graph.nodes[objective.target].spec,

       .results = context.results[index],
       .space = {.scratch = context.memory + arena_.offset(loss_scratch_)},
       .host_metric =
           computation_->training ? nullptr : &context.host_metrics[index]});
}

void Pass::Backward(const PassContext& context, int node) {
  for (const int input : computation_->graph.nodes[node].inputs)
    BeginGradient(input);
  computation_->graph.nodes[node].layer->Backward(
      CallOf(context, node, slots_[node].backward_scratch));
}

// No earlier, since until now its memory may be another's.
void Pass::BeginGradient(int node) {
  Slot& slot = slots_[node];
  if (slot.has_gradient && !std::exchange(slot.gradient_begun, true)) {
    computation_->backend.Zero(slot.operand.gradient,
                               slot.operand.extents.elements());
  }
}

std::vector<const Operand*> Pass::InputsOf(int node) const {
  const std::vector<int>& inputs = computation_->graph.nodes[node].inputs;
  std::vector<const Operand*> operands(inputs.size());
  std::ranges::transform(inputs, operands.begin(),
                         [&](int input) { return &operand(input); });
  return operands;
}

LayerCall Pass::CallOf(int node) const {
  return {.backend = computation_->backend,
          .inputs = InputsOf(node),
          .output = operand(node),
          .weights = slots_[node].weights,
          .training = computation_->training,
          .first_row = feed_.first_row};
}

LayerCall Pass::CallOf(const PassContext& context, int node,
                       int scratch) const {
  const Slot& slot = slots_[node];
  LayerCall call = CallOf(node);
  call.space = {.scratch = context.memory + arena_.offset(scratch),
                .reserve = context.memory + arena_.offset(slot.reserve)};
  call.first_row += context.first_row;
  call.seed = shapeline::internal::HashOf(
      context.seed, computation_->graph.nodes[node].spec.name);
  if (computation_->graph.nodes[node].state_width() > 0) {
    call.state = {context.memory + arena_.offset(slot.initial_state),
                  context.state.Of(node, feed_.first_row).final};
  }
  return call;
}

}  // namespace shapeline::nn::internal
