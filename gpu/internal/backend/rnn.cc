// A stack of recurrent layers. Without dropout it is one call of cuDNN, which
// overlaps the layers. With it each layer is a call, and our own mask lies
// between them: cuDNN's would differ from the CPU's, and with micro-batches and
// ranks.
#include <algorithm>
#include <vector>

#include "shapeline/gpu/internal/backend/cuda_backend.h"
#include "shapeline/gpu/internal/backend/rnn_plan.h"

namespace shapeline::nn::internal::cuda {
namespace {

using RnnDataDescriptor = SL_DESCRIPTOR(RNNData);

// A row of no steps is run for one, since cuDNN's backward call needs that. Its
// output is masked and its gradient is zero, so it adds nothing.
absl::Status DescribeRows(const RnnDataDescriptor& data, const Extents& x) {
  SL_RETURN_IF_ERROR(CheckNumbers(x.elements()));
  std::vector<int> lengths(x.rows);
  std::ranges::transform(x.lengths, lengths.begin(), [](int64_t length) {
    return std::max(static_cast<int>(length), 1);
  });
  float fill = 0;
  return SL_API(cudnnSetRNNDataDescriptor, data.get(), CUDNN_DATA_FLOAT,
                CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED, x.steps, x.rows,
                x.width, lengths.data(), &fill);
}

// The outputs, or an LSTM's cells.
struct StatePart {
  TensorDescriptor descriptor;
  int64_t first = 0;  // In a layer's state.
  int64_t width = 0;
  Floats initial;
  Floats final;  // Backward puts its gradient here.
  Floats dinitial;

  cudnnTensorDescriptor_t shape() const {
    return width > 0 ? descriptor.get() : nullptr;
  }
};

// cuDNN's copy of one of our states, or null if we have none.
float* AddressIf(ConstFloats ours, Floats theirs) {
  return ours ? theirs.address() : nullptr;
}

// What an RNN does to its state, or that state's gradient, with no steps.
void PassState(Queue& queue, int64_t size, ConstFloats from, Floats to,
               bool add) {
  if (!to) return;
  if (!from) return queue.Zero(to, add ? 0 : size);
  const Grid all = {.rows = 1, .width = size};
  queue.Launch(size, CopyPositions{all, from, {all}, to, size, 0, add});
}

// The layers of one call.
struct Run {
  std::shared_ptr<const RnnPlan> plan;
  int64_t first_layer = 0;
  Extents in;
  RnnDataDescriptor x;
  RnnDataDescriptor y;
  std::array<StatePart, 2> states;
  size_t work_bytes = 0;
  size_t reserve_bytes = 0;

  // In the reserve. The backward calls need the output as cuDNN left it, so
  // what is masked is a copy. Null stands for the stack's own input or output.
  Floats weights;
  Floats reserve;
  Floats input;
  Floats output;
  // In the scratch.
  Floats work;
  Floats dweights;
  Floats dinput;
};

class Stack {
 public:
  static absl::StatusOr<Stack> Of(Queue& queue, RecentCache<RnnPlan>& plans,
                                  const RnnConfig& rnn, const Extents& x,
                                  Workspace space) {
    SL_RETURN_IF_ERROR(queue.Select());
    Stack stack(queue, rnn, x);
    BumpAllocator reserve(space.reserve);
    BumpAllocator scratch(space.scratch);
    const RnnConfig& each = stack.each_;
    stack.between_ = scratch.Take(
        each.layers < rnn.layers && rnn.training ? stack.out_.elements() : 0);
    for (int64_t layer = 0; layer < rnn.layers; layer += each.layers) {
      Run& run = stack.runs_.emplace_back();
      run.first_layer = layer;
      run.in = layer == 0 ? x : stack.out_;
      SL_ASSIGN_OR_RETURN(
          run.plan,
          plans.Get(
              {static_cast<int64_t>(each.cell), each.units, each.layers,
               each.directions, each.projection, each.groups, run.in.width},
              [&] { return RnnPlan::Make(queue, each, run.in.width); }));
      SL_RETURN_IF_ERROR(stack.Describe(run));
      stack.LayOut(run, reserve, scratch);
    }
    return stack;
  }

  const WorkspaceSize& size() const { return size_; }

  absl::Status Forward(Backend& backend, const Operand& x,
                       absl::Span<const RnnWeights> weights, RnnState state,
                       const Operand& y) const {
    for (const Run& run : runs_) {
      const RnnPlan& plan = *run.plan;
      plan.Move(*queue_, WeightsOf(run, weights), run.weights,
                /*backward=*/false);
      if (state.initial) CopyState(run, state.initial, &StatePart::initial);
      const auto& [h, c] = run.states;
      SL_RETURN_IF_ERROR(SL_API(
          cudnnRNNForward, queue_->cudnn(), plan.descriptor.get(), mode(),
          nullptr, run.x.get(), Or(run.input, x.values), run.y.get(),
          Or(run.output, y.values), h.shape(),
          AddressIf(state.initial, h.initial), AddressIf(state.final, h.final),
          c.shape(), AddressIf(state.initial, c.initial),
          AddressIf(state.final, c.final), plan.weight_bytes,
          run.weights.address(), run.work_bytes, run.work.address(),
          run.reserve_bytes, run.reserve.address()));
      if (state.final) {
        CopyState(run, state.initial, &StatePart::final, state.final);
      }
      if (!run.output) continue;
      const bool last = &run == &runs_.back();
      const Floats masked = last ? y.values : (&run)[1].input;
      backend.Copy({out_, out_, out_.width}, run.output, masked);
      if (!last)
        backend.Dropout(rnn_.dropout.After(run.first_layer), out_, masked);
    }
    return absl::OkStatus();
  }

  absl::Status Backward(Backend& backend, const Operand& x,
                        absl::Span<const RnnWeights> weights, RnnState state,
                        const Operand& y) const {
    const ConstFloats dfinal = state.final_gradient;
    const Floats dinitial = state.initial_gradient;
    Floats dy = y.gradient;
    for (auto run = runs_.rbegin(); run != runs_.rend(); ++run) {
      const RnnPlan& plan = *run->plan;
      const auto& [h, c] = run->states;
      float* const output = Or(run->output, y.values);
      if (dfinal) CopyState(*run, dfinal, &StatePart::final);
      SL_RETURN_IF_ERROR(SL_API(
          cudnnRNNBackwardData_v8, queue_->cudnn(), plan.descriptor.get(),
          nullptr, run->y.get(), output, dy.address(), run->x.get(),
          run->dinput.address(), h.shape(), AddressIf(state.initial, h.initial),
          AddressIf(dfinal, h.final), AddressIf(dinitial, h.dinitial),
          c.shape(), AddressIf(state.initial, c.initial),
          AddressIf(dfinal, c.final), AddressIf(dinitial, c.dinitial),
          plan.weight_bytes, run->weights.address(), run->work_bytes,
          run->work.address(), run->reserve_bytes, run->reserve.address()));
      if (dinitial) {
        CopyState(*run, dfinal, &StatePart::dinitial, dinitial, /*add=*/true);
      }
      queue_->Zero(run->dweights, FloatsFor(plan.weight_bytes));
      SL_RETURN_IF_ERROR(SL_API(
          cudnnRNNBackwardWeights_v8, queue_->cudnn(), plan.descriptor.get(),
          CUDNN_WGRAD_MODE_ADD, nullptr, run->x.get(), Or(run->input, x.values),
          h.shape(), AddressIf(state.initial, h.initial), run->y.get(), output,
          plan.weight_bytes, run->dweights.address(), run->work_bytes,
          run->work.address(), run->reserve_bytes, run->reserve.address()));
      plan.Move(*queue_, WeightsOf(*run, weights), run->dweights,
                /*backward=*/true);

      // Copies take only real positions, whatever cuDNN left in the padding.
      if (run->first_layer > 0) {
        dy = between_;
        backend.Copy({out_, out_, out_.width}, run->dinput, dy);
        backend.Dropout(rnn_.dropout.After(run->first_layer - 1), out_, dy);
      } else if (x.gradient) {
        backend.Copy({.from = x.extents,
                      .to = x.extents,
                      .channels = x.extents.width,
                      .add = true},
                     run->dinput, x.gradient);
      }
    }
    return absl::OkStatus();
  }

 private:
  Stack(Queue& queue, const RnnConfig& rnn, const Extents& x)
      : queue_(&queue),
        rnn_(rnn),
        each_(rnn),
        out_(x.WithWidth(rnn.directions * rnn.output_width())) {
    // In evaluation too, or that would need more workspace than training.
    if (rnn.trains_with_dropout) each_.layers = 1;
  }

  static float* Or(Floats own, Floats stacks) {
    return (own ? own : stacks).address();
  }

  cudnnForwardMode_t mode() const {
    return rnn_.training ? CUDNN_FWD_MODE_TRAINING : CUDNN_FWD_MODE_INFERENCE;
  }

  absl::Span<const RnnWeights> WeightsOf(
      const Run& run, absl::Span<const RnnWeights> all) const {
    return all.subspan(run.first_layer * rnn_.directions);
  }

  absl::Status Describe(Run& run) const {
    SL_RETURN_IF_ERROR(DescribeRows(run.x, run.in));
    SL_RETURN_IF_ERROR(DescribeRows(run.y, out_));
    auto& [h, c] = run.states;
    h.width = c.first = rnn_.output_width();
    c.width = rnn_.state_width() - h.width;
    for (const StatePart& part : run.states) {
      if (part.width == 0) continue;
      SL_RETURN_IF_ERROR(cuda::Describe(part.descriptor,
                                        each_.layers * rnn_.directions,
                                        out_.rows, part.width));
    }
    // For each batch, since a larger one does not bound a smaller one's sizes.
    SL_RETURN_IF_ERROR(SL_API(cudnnGetRNNTempSpaceSizes, queue_->cudnn(),
                              run.plan->descriptor.get(), mode(), run.x.get(),
                              &run.work_bytes, &run.reserve_bytes));
    if (!rnn_.training) run.reserve_bytes = 0;
    return absl::OkStatus();
  }

  // Runs take turns with the scratch.
  void LayOut(Run& run, BumpAllocator& reserve, BumpAllocator scratch) {
    const int64_t weights = FloatsFor(run.plan->weight_bytes);
    const bool masks = run.first_layer + each_.layers < rnn_.layers ||
                       std::ranges::count(out_.lengths, 0) > 0;
    run.weights = reserve.Take(weights);
    run.reserve = reserve.Take(FloatsFor(run.reserve_bytes));
    run.input = reserve.Take(run.first_layer > 0 ? out_.elements() : 0);
    run.output = reserve.Take(masks ? out_.elements() : 0);
    for (StatePart& part : run.states) {
      part.initial = reserve.Take(SizeOf(part));
      part.final = scratch.Take(SizeOf(part));
      part.dinitial = scratch.Take(rnn_.training ? SizeOf(part) : 0);
    }
    run.work = scratch.Take(FloatsFor(run.work_bytes));
    run.dweights = scratch.Take(rnn_.training ? weights : 0);
    run.dinput = scratch.Take(rnn_.training ? run.in.elements() : 0);
    size_ = {std::max(size_.scratch, scratch.used()), reserve.used()};
  }

  int64_t SizeOf(const StatePart& part) const {
    return each_.layers * rnn_.directions * out_.rows * part.width;
  }

  // To cuDNN's array `theirs` if `result` is null, and else from it.
  void CopyState(const Run& run, ConstFloats given, Floats StatePart::* theirs,
                 Floats result = {}, bool add = false) const {
    const int64_t pitch = rnn_.state_width();
    for (const StatePart& part : run.states) {
      queue_->Launch(
          SizeOf(part),
          CopyStates{queue_->PositionsOf(out_), part.width,
                     run.first_layer * rnn_.directions * pitch + part.first,
                     pitch, rnn_.stack_state_width(), given, part.*theirs,
                     result, add});
    }
  }

  Queue* queue_;
  RnnConfig rnn_;
  RnnConfig each_;  // Of one run.
  Extents out_;
  std::vector<Run> runs_;
  Floats between_;  // The gradient that passes from run to run.
  WorkspaceSize size_;
};

}  // namespace

WorkspaceSize CudaBackend::RnnWorkspace(const RnnConfig& rnn,
                                        const Extents& x) {
  if (x.real_positions() == 0) return {};
  if (x.steps > max_steps()) {
    return {.status = absl::OutOfRangeError(
                Cat("cuDNN takes at most ", max_steps(), " steps, and not ",
                    x.steps, "; cut it with Frame or Lanes, or use the CPU"))};
  }
  const absl::StatusOr<Stack> stack = Stack::Of(*queue_, rnns_, rnn, x, {});
  return stack.ok() ? stack->size() : WorkspaceSize{.status = stack.status()};
}

void CudaBackend::RnnForward(const RnnConfig& rnn, const Operand& x,
                             absl::Span<const RnnWeights> weights,
                             RnnState state, const Operand& y,
                             Workspace space) {
  if (x.extents.real_positions() == 0) {
    Zero(y.values, y.extents.elements());
    return PassState(*queue_, x.extents.rows * rnn.stack_state_width(),
                     state.initial, state.final, /*add=*/false);
  }
  queue_->Do([&]() -> absl::Status {
    SL_ASSIGN_OR_RETURN(const Stack stack,
                        Stack::Of(*queue_, rnns_, rnn, x.extents, space));
    return stack.Forward(*this, x, weights, state, y);
  });
}

void CudaBackend::RnnBackward(const RnnConfig& rnn, const Operand& x,
                              absl::Span<const RnnWeights> weights,
                              RnnState state, const Operand& y,
                              Workspace space) {
  if (x.extents.real_positions() == 0) {
    return PassState(*queue_, x.extents.rows * rnn.stack_state_width(),
                     state.final_gradient, state.initial_gradient,
                     /*add=*/true);
  }
  queue_->Do([&]() -> absl::Status {
    SL_ASSIGN_OR_RETURN(const Stack stack,
                        Stack::Of(*queue_, rnns_, rnn, x.extents, space));
    return stack.Backward(*this, x, weights, state, y);
  });
}

}  // namespace shapeline::nn::internal::cuda
