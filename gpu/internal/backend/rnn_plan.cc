#include "shapeline/gpu/internal/backend/rnn_plan.h"

namespace shapeline::nn::internal::cuda {
namespace {

constexpr int kProjectionId = 8;

// In floats from the start of the weight space.
struct GateStarts {
  int64_t matrix = 0;
  int64_t bias = 0;
};

// The layout is not documented, so cuDNN is asked. It only adds to the address
// that it is given, which is that of real device memory all the same.
absl::StatusOr<GateStarts> StartsOf(const Queue& queue, const RnnPlan& plan,
                                    size_t set, int64_t id) {
  const float* const base = queue.any_memory().address();
  const TensorDescriptor matrix_shape;
  const TensorDescriptor bias_shape;
  void* matrix = nullptr;
  void* bias = nullptr;
  SL_RETURN_IF_ERROR(SL_API(cudnnGetRNNWeightParams, queue.cudnn(),
                            plan.descriptor.get(), set, plan.weight_bytes, base,
                            id, matrix_shape.get(), &matrix, bias_shape.get(),
                            &bias));
  const auto offset = [&](const void* address) {
    return (reinterpret_cast<intptr_t>(address) -
            reinterpret_cast<intptr_t>(base)) /
           kFloatBytes;
  };
  return GateStarts{offset(matrix), offset(bias)};
}

// cuDNN numbers the input's gates first, in our order, and then the recurrent.
absl::Status AddPlacements(const Queue& queue, const RnnConfig& rnn, size_t set,
                           int64_t input_width, RnnPlan& plan) {
  const int64_t gates = rnn.gates() / rnn.units;
  for (const bool recurrent : {false, true}) {
    RnnPlan::Placement matrix = {
        set, recurrent ? &RnnWeights::recurrent : &RnnWeights::input, gates};
    RnnPlan::Placement bias = {
        set, recurrent ? &RnnWeights::recurrent_bias : &RnnWeights::input_bias,
        gates};
    matrix.kernel = {.units = rnn.units,
                     .columns = recurrent ? rnn.output_width() : input_width,
                     .groups = rnn.groups};
    bias.kernel = {.units = rnn.units};
    for (int64_t gate = 0; gate < gates; ++gate) {
      SL_ASSIGN_OR_RETURN(
          const GateStarts starts,
          StartsOf(queue, plan, set, (recurrent ? gates : 0) + gate));
      matrix.kernel.starts[gate] = starts.matrix;
      bias.kernel.starts[gate] = starts.bias;
    }
    plan.placements.insert(plan.placements.end(), {matrix, bias});
  }
  if (rnn.projection == 0) return absl::OkStatus();
  SL_ASSIGN_OR_RETURN(const GateStarts starts,
                      StartsOf(queue, plan, set, kProjectionId));
  plan.placements.push_back({set,
                             &RnnWeights::projection,
                             1,
                             {.starts = {starts.matrix},
                              .units = rnn.projection,
                              .columns = rnn.units}});
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<RnnPlan> RnnPlan::Make(const Queue& queue, const RnnConfig& rnn,
                                      int64_t input_width) {
  RnnPlan plan;
  SL_RETURN_IF_ERROR(SL_API(cudnnSetDropoutDescriptor, plan.no_dropout.get(),
                            queue.cudnn(), 0, nullptr, 0, 0));
  // Only the standard algorithm takes true lengths and a projection.
  SL_RETURN_IF_ERROR(SL_API(
      cudnnSetRNNDescriptor_v8, plan.descriptor.get(), CUDNN_RNN_ALGO_STANDARD,
      rnn.cell == RnnConfig::Cell::kGru ? CUDNN_GRU : CUDNN_LSTM,
      CUDNN_RNN_DOUBLE_BIAS,
      rnn.directions == 2 ? CUDNN_BIDIRECTIONAL : CUDNN_UNIDIRECTIONAL,
      CUDNN_LINEAR_INPUT, CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT, queue.math(),
      input_width, rnn.units, rnn.output_width(), rnn.layers,
      plan.no_dropout.get(), CUDNN_RNN_PADDED_IO_ENABLED));
  SL_RETURN_IF_ERROR(SL_API(cudnnGetRNNWeightSpaceSize, queue.cudnn(),
                            plan.descriptor.get(), &plan.weight_bytes));
  for (int64_t set = 0; set < rnn.layers * rnn.directions; ++set) {
    SL_RETURN_IF_ERROR(AddPlacements(queue, rnn, set,
                                     set < rnn.directions
                                         ? input_width
                                         : rnn.directions * rnn.output_width(),
                                     plan));
  }
  return plan;
}

void RnnPlan::Move(Queue& queue, absl::Span<const RnnWeights> weights,
                   Floats space, bool backward) const {
  for (const Placement& placement : placements) {
    const Variable& weight = weights[placement.set].*placement.weight;
    CopyGateWeights kernel = placement.kernel;
    kernel.ours = backward ? weight.gradient : weight.values;
    kernel.space = space;
    kernel.backward = backward;
    queue.Launch(placement.gates * kernel.units * kernel.columns, kernel);
  }
}

}  // namespace shapeline::nn::internal::cuda
