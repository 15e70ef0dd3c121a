#include "shapeline/train/internal/cpu/gru.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "shapeline/train/internal/cpu/arithmetic.h"
#include "shapeline/train/internal/cpu/packing.h"

namespace shapeline::nn::internal::cpu {
namespace {

// What one layer keeps for its backward pass. Each array is in packed order.
struct Tape {
  // The floats for each step and unit, of all the arrays but `input`.
  static constexpr int64_t kFloats = 8;

  int64_t width = 0;
  int64_t units = 0;
  float* input = nullptr;      // [steps, width]
  float* gates = nullptr;      // [steps, 3 * units]
  float* recurrent = nullptr;  // [steps, 3 * units]
  float* previous = nullptr;   // [steps, units]
  float* states = nullptr;     // [steps, units], and the next layer's input.

  GruCell Cell(int64_t step) const {
    return {.gates = gates + step * 3 * units,
            .recurrent = recurrent + step * 3 * units,
            .previous = previous + step * units};
  }
};

std::vector<Tape> LayOutTapes(const Recurrence& rnn, Floats reserve) {
  const int64_t steps = rnn.in.real_steps();
  float* next = reserve.address();
  const auto take = [&](int64_t width) {
    return std::exchange(next, next + steps * width);
  };
  std::vector<Tape> tapes;
  float* input = take(rnn.in.width);
  for (int64_t layer = 0; layer < rnn.layers; ++layer) {
    tapes.push_back({.width = layer == 0 ? rnn.in.width : rnn.units,
                     .units = rnn.units,
                     .input = input,
                     .gates = take(3 * rnn.units),
                     .recurrent = take(3 * rnn.units),
                     .previous = take(rnn.units),
                     .states = take(rnn.units)});
    input = tapes.back().states;
  }
  return tapes;
}

void RunForward(const Packing::Group& group, const RnnWeights& weights,
                const Tape& tape) {
  const int64_t units = tape.units;
  const float* last_states = nullptr;
  for (const auto [first, rows] : group) {
    float* const previous = tape.previous + first * units;
    if (last_states == nullptr) {
      std::fill_n(previous, rows * units, 0.0F);
    } else {
      std::copy_n(last_states, rows * units, previous);
    }
    Multiply({.rows = rows,
              .columns = 3 * units,
              .depth = units,
              .transpose_b = true},
             {.a = units, .b = units, .c = 3 * units}, previous,
             weights.recurrent.values.address(), tape.Cell(first).recurrent);
    for (int64_t step = first; step < first + rows; ++step) {
      GruCellForward(
          units, tape.Cell(step), weights.input_bias.values.address(),
          weights.recurrent_bias.values.address(), tape.states + step * units);
    }
    last_states = tape.states + first * units;
  }
}

// Spoils `dstates`, and leaves gradients in the tape's gates and recurrent.
void RunBackward(const Packing::Group& group, const RnnWeights& weights,
                 const Tape& tape, float* dstates) {
  const int64_t units = tape.units;
  for (int64_t time = std::ssize(group) - 1; time >= 0; --time) {
    const auto [first, rows] = group[time];
    for (int64_t step = first; step < first + rows; ++step) {
      GruCellBackward(units, tape.Cell(step), dstates + step * units);
    }
    if (time == 0) break;
    float* const dprevious = dstates + group[time - 1].first * units;
    AddScaled(rows * units, 1, dstates + first * units, dprevious);
    Multiply({.rows = rows, .columns = units, .depth = 3 * units, .add = true},
             {.a = 3 * units, .b = units, .c = units},
             tape.Cell(first).recurrent, weights.recurrent.values.address(),
             dprevious);
  }
}

void AddWeightGradients(Workers& workers, int64_t steps, const Tape& tape,
                        const RnnWeights& weights) {
  const int64_t gates = 3 * tape.units;
  const auto add = [&](const float* dy, const float* x, int64_t width,
                       const Variable& matrix, const Variable& bias) {
    workers.MatMul({.rows = gates,
                    .columns = width,
                    .depth = steps,
                    .transpose_a = true,
                    .add = true},
                   dy, x, matrix.gradient.address());
    for (int64_t step = 0; step < steps; ++step) {
      AddScaled(gates, 1, dy + step * gates, bias.gradient.address());
    }
  };
  add(tape.gates, tape.input, tape.width, weights.input, weights.input_bias);
  add(tape.recurrent, tape.previous, tape.units, weights.recurrent,
      weights.recurrent_bias);
}

}  // namespace

Space GruSpace(const Recurrence& rnn) {
  const int64_t steps = rnn.in.real_steps();
  return {.scratch = steps * std::max(rnn.in.width, rnn.units),
          .reserve =
              steps * (rnn.in.width + rnn.layers * Tape::kFloats * rnn.units)};
}

void GruForward(Workers& workers, const Recurrence& rnn, ConstFloats x,
                absl::Span<const RnnWeights> weights, Floats y,
                Workspace space) {
  const Packing packing(rnn.in);
  const std::vector<Tape> tapes = LayOutTapes(rnn, space.reserve);
  packing.Pack(rnn.in.width, x.address(), tapes.front().input);
  for (int64_t layer = 0; layer < rnn.layers; ++layer) {
    const Tape& tape = tapes[layer];
    workers.MatMul({.rows = packing.size(),
                    .columns = 3 * rnn.units,
                    .depth = tape.width,
                    .transpose_b = true},
                   tape.input, weights[layer].input.values.address(),
                   tape.gates);
    workers.ForEach(std::ssize(packing.groups()), [&](int64_t group) {
      RunForward(packing.groups()[group], weights[layer], tape);
    });
  }
  std::fill_n(y.address(), rnn.in.rows * rnn.in.steps * rnn.units, 0.0F);
  packing.AddUnpacked(rnn.units, tapes.back().states, y.address());
}

void GruBackward(Workers& workers, const Recurrence& rnn, Floats dx,
                 absl::Span<const RnnWeights> weights, ConstFloats dy,
                 Workspace space) {
  const Packing packing(rnn.in);
  const std::vector<Tape> tapes = LayOutTapes(rnn, space.reserve);
  // The gradient of a layer's states, and then that of its input.
  float* const gradient = space.scratch.address();
  packing.Pack(rnn.units, dy.address(), gradient);
  for (int64_t layer = rnn.layers - 1; layer >= 0; --layer) {
    const Tape& tape = tapes[layer];
    workers.ForEach(std::ssize(packing.groups()), [&](int64_t group) {
      RunBackward(packing.groups()[group], weights[layer], tape, gradient);
    });
    AddWeightGradients(workers, packing.size(), tape, weights[layer]);
    if (layer == 0 && !dx) return;
    workers.MatMul(
        {.rows = packing.size(), .columns = tape.width, .depth = 3 * rnn.units},
        tape.gates, weights[layer].input.values.address(), gradient);
  }
  packing.AddUnpacked(rnn.in.width, gradient, dx.address());
}

}  // namespace shapeline::nn::internal::cpu
