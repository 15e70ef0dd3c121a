#include "shapeline/train/internal/step/pass.h"

#include <algorithm>
#include <utility>

#include "shapeline/base/hash.h"

namespace shapeline::nn::internal {

Goal Goal::Values(const Graph& graph, Backend& backend,
                  std::vector<int> nodes) {
  return {graph, backend, graph.Ancestry(nodes), std::move(nodes)};
}

Goal Goal::Losses(const Graph& graph, Backend& backend, bool training) {
  return {graph, backend, graph.LossOrder(), {}, training};
}

absl::StatusOr<Pass> Pass::Plan(const Goal& goal, Feed feed) {
  Pass pass(goal, std::move(feed));
  SL_RETURN_IF_ERROR(pass.PlanExtents());
  pass.PlanMemory();
  return pass;
}

Pass::Pass(const Goal& goal, Feed feed)
    : goal_(&goal), feed_(std::move(feed)), slots_(goal.graph.nodes.size()) {}

absl::Status Pass::PlanExtents() {
  for (const int index : goal_->order) {
    const Node& node = goal_->graph.nodes[index];
    Slot& slot = slots_[index];
    if (!node.layer) {
      slot.operand.extents = feed_.inputs[index];
      continue;
    }
    absl::StatusOr<Extents> extents =
        node.layer->OutputExtents({InputsOf(index), node.spec, feed_.weights});
    if (!extents.ok()) return WithContext(node.label, extents.status());
    slot.operand.extents = *std::move(extents);
    slot.has_gradient =
        goal_->training && (!node.weights.empty() ||
                            std::ranges::any_of(node.inputs, [&](int input) {
                              return slots_[input].has_gradient;
                            }));
  }
  return absl::OkStatus();
}

// The i-th node runs forward at moment i and backward at 2 * turn - i, where
// `turn` is the moment of the losses.
void Pass::PlanMemory() {
  const Graph& graph = goal_->graph;
  const int turn = static_cast<int>(goal_->order.size());
  std::vector<int> last_reader(slots_.size());
  for (int moment = 0; moment < turn; ++moment) {
    for (const int input : graph.nodes[goal_->order[moment]].inputs) {
      last_reader[input] = moment;
    }
  }
  for (const int node : goal_->values) last_reader[node] = turn;
  int64_t loss_scratch = 0;
  for (const Objective& objective : graph.objectives) {
    if (!goal_->wants_losses()) break;
    last_reader[objective.output] = last_reader[objective.target] = turn;
    const Space space =
        objective.loss->Needs(goal_->backend, operand(objective.output).extents,
                              operand(objective.target).extents);
    loss_scratch = std::max(loss_scratch, space.scratch);
  }
  loss_scratch_ = arena_.Add(loss_scratch, turn, turn);

  for (int moment = 0; moment < turn; ++moment) {
    const int index = goal_->order[moment];
    const Node& node = graph.nodes[index];
    Slot& slot = slots_[index];
    const int64_t size = slot.operand.extents.elements();
    const int back = 2 * turn - moment;
    slot.values =
        arena_.Add(size, moment, goal_->training ? back : last_reader[index]);
    if (!node.layer) continue;

    const Space space = node.layer->Needs(CallOf(index));
    if (refusal_.empty() && !space.refusal.empty()) {
      refusal_ = Cat(node.label, ": ", space.refusal);
    }
    const int done = slot.has_gradient ? back : moment;
    slot.reserve = arena_.Add(space.reserve, moment, done);
    slot.initial_state =
        arena_.Add(feed_.rows() * node.state_width(), moment, done);
    slot.forward_scratch = arena_.Add(space.scratch, moment, moment);
    if (!slot.has_gradient) continue;
    slot.backward_scratch = arena_.Add(space.scratch, back, back);
    slot.gradient = arena_.Add(size, 2 * turn - last_reader[index], back);
  }
  size_ = arena_.LayOut();
}

absl::Status Pass::Run(const PassContext& context) {
  for (const int index : goal_->order) {
    Slot& slot = slots_[index];
    slot.weights = context.table.Of(index, context.weights);
    slot.operand.values = context.memory + arena_.offset(slot.values);
    if (slot.has_gradient) {
      slot.operand.gradient = context.memory + arena_.offset(slot.gradient);
    }
    if (goal_->graph.nodes[index].layer) {
      Forward(context, index);
    } else {
      SL_RETURN_IF_ERROR(Upload(context, index));
    }
  }
  for (size_t index = 0; index < context.results.size(); ++index) {
    SL_RETURN_IF_ERROR(RunLoss(context, index));
  }
  for (auto index = goal_->order.rbegin(); index != goal_->order.rend();
       ++index) {
    if (slots_[*index].has_gradient) Backward(context, *index);
  }
  return absl::OkStatus();
}

absl::Status Pass::Upload(const PassContext& context, int node) {
  Slot& slot = slots_[node];
  SL_ASSIGN_OR_RETURN(const TensorRef field,
                      context.batch.tensor(goal_->graph.nodes[node].spec.name));
  if (const auto staged = context.staged.find(node);
      staged != context.staged.end()) {
    CopyFloats(goal_->backend, staged->second, field.shape, feed_.first_row,
               slot.operand);
    return absl::OkStatus();
  }
  if (field.dtype == DType::kF32) {
    UploadFloats(goal_->backend, field, feed_.first_row, slot.operand);
    return absl::OkStatus();
  }
  slot.ids = ReadIds(field, feed_.first_row, slot.operand.extents);
  slot.operand.ids = slot.ids;
  goal_->backend.Upload({reinterpret_cast<const std::byte*>(slot.ids.data()),
                         slot.ids.size() * sizeof(int32_t)},
                        slot.operand.values.As<std::byte>());
  return absl::OkStatus();
}

void Pass::Forward(const PassContext& context, int node) {
  const Layer& layer = *goal_->graph.nodes[node].layer;
  if (const int64_t width = layer.StateWidth(); width > 0) {
    // A row that starts anew counts as padding here, and so gets zeros.
    Extents continuing = Extents::Vectors(feed_.weights, width);
    for (int64_t row = 0; row < continuing.rows; ++row) {
      if (context.batch.resets()[feed_.first_row + row] != 0) {
        continuing.lengths[row] = 0;
      }
    }
    goal_->backend.Copy(
        {continuing, continuing, width},
        context.state.Of(node, feed_.first_row).initial,
        context.memory + arena_.offset(slots_[node].initial_state));
  }
  layer.Forward(CallOf(context, node, slots_[node].forward_scratch));
}

absl::Status Pass::RunLoss(const PassContext& context, size_t index) {
  const Objective& objective = goal_->graph.objectives[index];
  BeginGradient(objective.output);
  return objective.loss->Run(
      {.backend = goal_->backend,
       .output = operand(objective.output),
       .target = operand(objective.target),
       .target_spec = goal_->graph.nodes[objective.target].spec,

       .results = context.results[index],
       .space = {.scratch = context.memory + arena_.offset(loss_scratch_)},
       .host_metric =
           goal_->training ? nullptr : &context.host_metrics[index]});
}

void Pass::Backward(const PassContext& context, int node) {
  for (const int input : goal_->graph.nodes[node].inputs) BeginGradient(input);
  goal_->graph.nodes[node].layer->Backward(
      CallOf(context, node, slots_[node].backward_scratch));
}

// No earlier, since until now its memory may be another's.
void Pass::BeginGradient(int node) {
  Slot& slot = slots_[node];
  if (slot.has_gradient && !std::exchange(slot.gradient_begun, true)) {
    goal_->backend.Zero(slot.operand.gradient, slot.operand.extents.elements());
  }
}

std::vector<const Operand*> Pass::InputsOf(int node) const {
  const std::vector<int>& inputs = goal_->graph.nodes[node].inputs;
  std::vector<const Operand*> operands(inputs.size());
  std::ranges::transform(inputs, operands.begin(),
                         [&](int input) { return &operand(input); });
  return operands;
}

LayerCall Pass::CallOf(int node) const {
  return {.backend = goal_->backend,
          .inputs = InputsOf(node),
          .output = operand(node),
          .weights = slots_[node].weights,
          .training = goal_->training,
          .first_row = feed_.first_row};
}

LayerCall Pass::CallOf(const PassContext& context, int node,
                       int scratch) const {
  const Slot& slot = slots_[node];
  LayerCall call = CallOf(node);
  call.space = {.scratch = context.memory + arena_.offset(scratch),
                .reserve = context.memory + arena_.offset(slot.reserve)};
  call.first_row += context.first_row;
  call.seed = shapeline::internal::HashOf(context.seed,
                                          goal_->graph.nodes[node].spec.name);
  if (goal_->graph.nodes[node].state_width() > 0) {
    call.state = {context.memory + arena_.offset(slot.initial_state),
                  context.state.Of(node, feed_.first_row).final};
  }
  return call;
}

}  // namespace shapeline::nn::internal
