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
    absl::StatusOr<Extents> extents = node.layer->OutputExtents(
        {InputsOf(index), node.input_specs, node.spec, feed_.weights});
    if (!extents.ok()) return WithContext(node.label, extents.status());
    slot.operand.extents = *std::move(extents);
    slot.has_gradient =
        computation_->training &&
        (node.learns() || std::ranges::any_of(node.inputs, [&](int input) {
           return slots_[input].has_gradient;
         }));
    if (node.layer->ReadsLastState()) {
      slots_[node.inputs[0]].keeps_last_state = true;
    }
  }
  return absl::OkStatus();
}

// The i-th node runs forward at time i and backward at 2 * turn - i, where
// `turn` is the time of the losses.
void Pass::PlanMemory() {
  const Graph& graph = computation_->graph;
  const int turn = static_cast<int>(computation_->order.size());
  std::vector<int> last_reader(slots_.size());
  std::vector<bool> read_backward(slots_.size());
  for (int time = 0; time < turn; ++time) {
    const int reader = computation_->order[time];
    for (const int input : graph.nodes[reader].inputs) {
      last_reader[input] = time;
      if (slots_[reader].has_gradient) read_backward[input] = true;
    }
  }
  for (const int node : computation_->outputs) last_reader[node] = turn;
  int64_t loss_scratch = 0;
  for (const Objective& objective : graph.objectives) {
    if (!computation_->has_losses()) break;
    last_reader[objective.output] = last_reader[objective.target] = turn;
    if (objective.mask) last_reader[*objective.mask] = turn;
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
    const int last_use =
        slot.has_gradient || read_backward[index] ? back : last_reader[index];
    slot.values = arena_.Add(size, time, last_use);
    if (!node.layer) continue;

    const WorkspaceSize space = node.layer->WorkspaceFor(CallOf(index));
    if (status_.ok()) status_ = WithContext(node.label, space.status);
    const int done = slot.has_gradient ? back : time;
    slot.reserve = arena_.Add(space.reserve, time, done);
    slot.initial_state =
        arena_.Add(feed_.rows() * node.state_width(), time, done);
    slot.last_state = arena_.Add(LastStateSize(index), time, last_use);
    slot.forward_scratch = arena_.Add(space.scratch, time, time);
    if (!slot.has_gradient) continue;
    slot.backward_scratch = arena_.Add(space.scratch, back, back);
    slot.discarded_gradients =
        arena_.Add(WeightTable::DiscardedSize(node), back, back);
    const int first_write = 2 * turn - last_reader[index];
    slot.gradient = arena_.Add(size, first_write, back);
    slot.last_state_gradient =
        arena_.Add(LastStateSize(index), first_write, back);
  }
  size_ = arena_.LayOut();
}

absl::Status Pass::Run(const PassContext& context) {
  for (const int index : computation_->order) {
    Place(context, index);
    SL_RETURN_IF_ERROR(computation_->graph.nodes[index].layer
                           ? Forward(context, index)
                           : Upload(context, index));
  }
  for (size_t index = 0; index < context.results.size(); ++index) {
    SL_RETURN_IF_ERROR(RunLoss(context, index));
  }
  for (auto index = computation_->order.rbegin();
       index != computation_->order.rend(); ++index) {
    if (slots_[*index].has_gradient)
      SL_RETURN_IF_ERROR(Backward(context, *index));
  }
  return absl::OkStatus();
}

void Pass::Place(const PassContext& context, int node) {
  Slot& slot = slots_[node];
  const auto block = [&](int number, bool wanted) {
    return wanted ? context.memory + arena_.offset(number) : Floats();
  };
  slot.weights =
      context.table.Of(computation_->graph.nodes[node], context.weights,
                       block(slot.discarded_gradients, slot.has_gradient));
  slot.operand.values = block(slot.values, true);
  slot.operand.gradient = block(slot.gradient, slot.has_gradient);
  slot.operand.last_state = {block(slot.last_state, slot.keeps_last_state),
                             block(slot.last_state_gradient,
                                   slot.keeps_last_state && slot.has_gradient)};
}

absl::Status Pass::Upload(const PassContext& context, int node) {
  Slot& slot = slots_[node];
  SL_ASSIGN_OR_RETURN(
      const TensorRef field,
      context.batch.tensor(computation_->graph.nodes[node].spec.name));
  if (computation_->graph.nodes[node].mask_step_axes) {
    slot.mask = ReadFloats(field, feed_.first_row, slot.operand.extents);
    computation_->backend.UploadAll(slot.mask, slot.operand.values);
    return absl::OkStatus();
  }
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
  computation_->backend.UploadAll(slot.ids, slot.operand.values);
  return absl::OkStatus();
}

absl::Status Pass::Forward(const PassContext& context, int node) {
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
  absl::Status failure;
  LayerCall call = CallOf(context, node, slots_[node].forward_scratch);
  call.failure = &failure;
  layer.Forward(call);
  return WithContext(computation_->graph.nodes[node].label, failure);
}

absl::Status Pass::RunLoss(const PassContext& context, size_t index) {
  const Objective& objective = computation_->graph.objectives[index];
  BeginGradient(objective.output);
  LossResults results = context.results[index];
  if (objective.mask) {
    const Slot& mask = slots_[*objective.mask];
    results.mask = MaskOf(objective, mask.operand.values);
    results.host_mask = MaskOf(objective, ConstFloats(mask.mask.data()));
  }
  const std::vector<Node>& nodes = computation_->graph.nodes;
  const absl::Status status = objective.loss->Run(
      {.backend = computation_->backend,
       .output = operand(objective.output),
       .target = operand(objective.target),
       .output_spec = nodes[objective.output].spec,
       .target_spec = nodes[objective.target].spec,
       .row_weights = feed_.weights,
       .results = results,
       .space = {.scratch = context.memory + arena_.offset(loss_scratch_)},
       .host_sums =
           computation_->training ? nullptr : &context.host_sums[index]});
  return WithContext(objective.label, status);
}

LossSums Pass::Count(const Objective& objective, const Batch& batch) const {
  const std::vector<Node>& nodes = computation_->graph.nodes;
  const auto read = [&](const auto& reader, int node) {
    return reader(batch.tensor(nodes[node].spec.name).value(), feed_.first_row,
                  operand(node).extents);
  };
  const FieldSpec& target = nodes[objective.target].spec;
  std::vector<int32_t> ids;
  if (IsInteger(target.dtype)) ids = read(ReadIds, objective.target);
  std::vector<float> mask;
  if (objective.mask) mask = read(ReadFloats, *objective.mask);
  return objective.loss->Count(
      {.output = operand(objective.output).extents,
       .target = operand(objective.target).extents,
       .target_spec = target,
       .ids = ids,
       .row_weights = feed_.weights,
       .mask = MaskOf(objective, ConstFloats(mask.data())),
       .training = computation_->training});
}

absl::Status Pass::Backward(const PassContext& context, int node) {
  const Node& of = computation_->graph.nodes[node];
  for (const int input : of.inputs) BeginGradient(input);
  absl::Status failure;
  LayerCall call = CallOf(context, node, slots_[node].backward_scratch);
  call.failure = &failure;
  of.layer->Backward(call);
  return WithContext(of.label, failure);
}

// No earlier, since until now its memory may be another's.
void Pass::BeginGradient(int node) {
  Slot& slot = slots_[node];
  if (slot.has_gradient && !std::exchange(slot.gradient_begun, true)) {
    computation_->backend.Zero(slot.operand.gradient,
                               slot.operand.extents.elements());
    computation_->backend.Zero(slot.operand.last_state.gradient,
                               LastStateSize(node));
  }
}

int64_t Pass::LastStateSize(int node) const {
  if (!slots_[node].keeps_last_state) return 0;
  return feed_.rows() * computation_->graph.nodes[node].layer->LastStateWidth();
}

LossMask Pass::MaskOf(const Objective& objective, ConstFloats values) const {
  if (!objective.mask) return {};
  const Extents& extents = operand(*objective.mask).extents;
  return {.values = values,
          .row_stride = extents.Offset(1),
          .step_stride = extents.step_axes > 0 ? extents.Offset(0, 1) : 0,
          .column_stride = extents.step_axes > 1 ? extents.width : 0,
          .channel_stride = extents.width > 1 ? 1 : 0};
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
          .input_specs = computation_->graph.nodes[node].input_specs,
          .output_spec = computation_->graph.nodes[node].spec,
          .weights = slots_[node].weights,
          .row_weights = feed_.weights,
          .training = computation_->training,
          .backward = slots_[node].has_gradient,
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
