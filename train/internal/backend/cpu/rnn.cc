// A stack of recurrent layers. Each partition of rows, in each direction, is a
// task that runs through all its steps without waiting for another.
#include <vector>

#include "shapeline/train/internal/backend/cpu/cpu_backend.h"
#include "shapeline/train/internal/backend/cpu/rnn_direction.h"

namespace shapeline::nn::internal::cpu {
namespace {

// Where a stack keeps its numbers.
struct RnnStack {
  RnnStack(const RnnConfig& rnn, const Extents& x, Workspace space)
      : out(x.WithWidth(rnn.directions * rnn.output_width())) {
    BumpAllocator reserve(space.reserve);
    BumpAllocator scratch(space.scratch);
    for (int64_t layer = 1; layer < rnn.layers; ++layer) {
      between.push_back(
          {.values = Floats(reserve.Take(1, out.elements()).data),
           .gradient = layer > 2
                           ? between[layer - 3].gradient
                           : Floats(scratch.Take(1, out.elements()).data)});
    }
    for (int64_t layer = 0; layer < rnn.layers; ++layer) {
      BumpAllocator shared = scratch;  // Layers take turns.
      std::vector<RnnDirection>& directions = layers.emplace_back();
      for (int64_t index = 0; index < rnn.directions; ++index) {
        directions.emplace_back(rnn, x, index == 1, reserve, shared);
      }
      size = {.scratch = shared.used(), .reserve = reserve.used()};
    }
  }

  Extents out;
  // The outputs of all layers but the last, padded as that is.
  std::vector<Variable> between;
  std::vector<std::vector<RnnDirection>> layers;
  WorkspaceSize size;
};

// One direction's columns of one of RnnState's arrays.
Matrix StateOf(const RnnConfig& rnn, int64_t rows, ConstFloats all,
               int64_t layer, int64_t direction) {
  if (!all) return {};
  const int64_t width = rnn.state_width();
  return RowMajor(const_cast<float*>(all.address()), rows,
                  rnn.stack_state_width())
      .Columns((layer * rnn.directions + direction) * width, width);
}

}  // namespace

WorkspaceSize CpuBackend::RnnWorkspace(const RnnConfig& rnn, const Extents& x) {
  return RnnStack(rnn, x, {}).size;
}

void CpuBackend::RnnForward(const RnnConfig& rnn, const Operand& x,
                            absl::Span<const RnnWeights> weights,
                            RnnState state, const Operand& y, Workspace space) {
  RnnStack stack(rnn, x.extents, space);
  const Packing packing(x.extents, rnn.directions);
  const int64_t partitions = std::ssize(packing.partitions());
  const int64_t rows = x.extents.rows;
  const int64_t width = rnn.output_width();
  Matrix in = packing.Of(x.values, x.extents.width);
  for (int64_t layer = 0; layer < rnn.layers; ++layer) {
    std::vector<RnnDirection>& directions = stack.layers[layer];
    for (int64_t index = 0; index < rnn.directions; ++index) {
      directions[index].Bind(weights[layer * rnn.directions + index]);
      directions[index].StartForward(workers_, in);
    }
    const bool last = layer + 1 == rnn.layers;
    const Floats values = last ? y.values : stack.between[layer].values;
    const Matrix out = packing.Of(values, stack.out.width);
    workers_.ForEach(rnn.directions * partitions, [&](int64_t task) {
      const int64_t index = task / partitions;
      directions[index].RunForward(
          packing.partitions()[task % partitions],
          StateOf(rnn, rows, state.initial, layer, index),
          out.Columns(index * width, width),
          StateOf(rnn, rows, state.final, layer, index));
    });
    if (!last) Dropout(rnn.dropout.After(layer), stack.out, values);
    in = out;
  }
  ZeroPadding(y.extents, y.values);
}

void CpuBackend::RnnBackward(const RnnConfig& rnn, const Operand& x,
                             absl::Span<const RnnWeights> weights,
                             RnnState state, const Operand& y,
                             Workspace space) {
  RnnStack stack(rnn, x.extents, space);
  const Packing packing(x.extents, rnn.directions);
  const int64_t partitions = std::ssize(packing.partitions());
  const int64_t width = rnn.output_width();
  const int64_t rows = x.extents.rows;
  Matrix dout = packing.Of(y.gradient, stack.out.width);
  for (int64_t layer = rnn.layers - 1; layer >= 0; --layer) {
    std::vector<RnnDirection>& directions = stack.layers[layer];
    for (int64_t index = 0; index < rnn.directions; ++index) {
      directions[index].Bind(weights[layer * rnn.directions + index]);
      directions[index].StartBackward(workers_);
    }
    workers_.ForEach(rnn.directions * partitions, [&](int64_t task) {
      const int64_t index = task / partitions;
      directions[index].RunBackward(
          packing.partitions()[task % partitions],
          StateOf(rnn, rows, state.final_gradient, layer, index),
          dout.Columns(index * width, width),
          StateOf(rnn, rows, state.initial_gradient, layer, index));
    });
    const Variable in =
        layer == 0 ? Variable{x.values, x.gradient} : stack.between[layer - 1];
    const int64_t in_width = layer == 0 ? x.extents.width : stack.out.width;
    dout = packing.Of(in.gradient, in_width);
    for (int64_t index = 0; index < rnn.directions; ++index) {
      directions[index].FinishBackward(workers_,
                                       packing.Of(in.values, in_width), dout,
                                       layer == 0 || index > 0);
    }
    if (layer > 0)
      Dropout(rnn.dropout.After(layer - 1), stack.out, in.gradient);
  }
}

}  // namespace shapeline::nn::internal::cpu
