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
  Floats final;

  cudnnTensorDescriptor_t shape() const {
    return width > 0 ? descriptor.get() : nullptr;
  }
};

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
      const bool carries = static_cast<bool>(state.initial);
      if (carries) CopyState(run, state.initial, {});
      const auto address = [&](Floats part) {
        return carries ? part.address() : nullptr;
      };
      const auto& [h, c] = run.states;
      SL_RETURN_IF_ERROR(SL_API(
          cudnnRNNForward, queue_->cudnn(), plan.descriptor.get(), mode(),
          nullptr, run.x.get(), Or(run.input, x.values), run.y.get(),
          Or(run.output, y.values), h.shape(), address(h.initial),
          address(h.final), c.shape(), address(c.initial), address(c.final),
          plan.weight_bytes, run.weights.address(), run.work_bytes,
          run.work.address(), run.reserve_bytes, run.reserve.address()));
      if (carries) CopyState(run, state.initial, state.final);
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
    const auto address = [&](Floats part) {
      return state.initial ? part.address() : nullptr;
    };
    Floats dy = y.gradient;
    for (auto run = runs_.rbegin(); run != runs_.rend(); ++run) {
      const RnnPlan& plan = *run->plan;
      const auto& [h, c] = run->states;
      float* const output = Or(run->output, y.values);
      SL_RETURN_IF_ERROR(SL_API(
          cudnnRNNBackwardData_v8, queue_->cudnn(), plan.descriptor.get(),
          nullptr, run->y.get(), output, dy.address(), run->x.get(),
          run->dinput.address(), h.shape(), address(h.initial), nullptr,
          nullptr, c.shape(), address(c.initial), nullptr, nullptr,
          plan.weight_bytes, run->weights.address(), run->work_bytes,
          run->work.address(), run->reserve_bytes, run->reserve.address()));
      queue_->Zero(run->dweights, FloatsFor(plan.weight_bytes));
      SL_RETURN_IF_ERROR(SL_API(
          cudnnRNNBackwardWeights_v8, queue_->cudnn(), plan.descriptor.get(),
          CUDNN_WGRAD_MODE_ADD, nullptr, run->x.get(), Or(run->input, x.values),
          h.shape(), address(h.initial), run->y.get(), output,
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
    if (rnn.dropout.rate > 0) each_.layers = 1;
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
      part.initial = reserve.Take(each_.layers * out_.rows * part.width);
      part.final = scratch.Take(each_.layers * out_.rows * part.width);
    }
    run.work = scratch.Take(FloatsFor(run.work_bytes));
    run.dweights = scratch.Take(rnn_.training ? weights : 0);
    run.dinput = scratch.Take(rnn_.training ? run.in.elements() : 0);
    size_ = {std::max(size_.scratch, scratch.used()), reserve.used()};
  }

  // To cuDNN's initial state if `final` is null, and else from its final one.
  void CopyState(const Run& run, ConstFloats initial, Floats final) const {
    const int64_t pitch = rnn_.state_width();
    for (const StatePart& part : run.states) {
      queue_->Launch(each_.layers * out_.rows * part.width,
                     CopyStates{queue_->PositionsOf(out_), part.width,
                                run.first_layer * pitch + part.first, pitch,
                                rnn_.layers * pitch, initial,
                                final ? part.final : part.initial, final});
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
    const int64_t size =
        state.final ? x.extents.rows * rnn.layers * rnn.state_width() : 0;
    const Grid all = {.rows = 1, .width = size};
    queue_->Launch(size,
                   CopyPositions{all, state.initial, {all}, state.final, size});
    return;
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
  if (x.extents.real_positions() == 0) return;
  queue_->Do([&]() -> absl::Status {
    SL_ASSIGN_OR_RETURN(const Stack stack,
                        Stack::Of(*queue_, rnns_, rnn, x.extents, space));
    return stack.Backward(*this, x, weights, state, y);
  });
}

}  // namespace shapeline::nn::internal::cuda
