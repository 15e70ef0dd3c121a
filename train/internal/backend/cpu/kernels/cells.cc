#include "shapeline/train/internal/backend/cpu/kernels/cells.h"

#include "shapeline/train/internal/backend/cpu/kernels/vectors.h"

namespace shapeline::nn::internal::cpu {

void GruCellForward(const GruCell& cell, float* state) {
  const int64_t units = cell.units;
  Vector gates(cell.gates, 3 * units);
  const ConstVector recurrent(cell.recurrent, 3 * units);
  gates.head(2 * units) = (gates + recurrent).head(2 * units).logistic();
  const auto reset = gates.head(units);
  const auto update = gates.segment(units, units);
  auto candidate = gates.tail(units);
  candidate = (candidate + reset * recurrent.tail(units)).tanh();
  Vector(state, units) =
      candidate + update * (ConstVector(cell.previous, units) - candidate);
}

void GruCellBackward(const GruCell& cell, float* dstate) {
  const int64_t units = cell.units;
  float* const gates = cell.gates;
  float* const recurrent = cell.recurrent;
#pragma omp simd
  for (int64_t i = 0; i < units; ++i) {
    const float reset = gates[i];
    const float update = gates[units + i];
    const float candidate = gates[2 * units + i];
    const float dcandidate =
        dstate[i] * (1 - update) * (1 - candidate * candidate);
    gates[i] = recurrent[i] =
        dcandidate * recurrent[2 * units + i] * reset * (1 - reset);
    gates[units + i] = recurrent[units + i] =
        dstate[i] * (cell.previous[i] - candidate) * update * (1 - update);
    gates[2 * units + i] = dcandidate;
    recurrent[2 * units + i] = dcandidate * reset;
    dstate[i] *= update;
  }
}

void LstmCellForward(const LstmCell& cell, float* cell_state, float* output) {
  const int64_t units = cell.units;
  Vector input_and_forget(cell.gates, 2 * units);
  Vector candidate(cell.gates + 2 * units, units);
  Vector output_gate(cell.gates + 3 * units, units);
  input_and_forget = input_and_forget.logistic();
  candidate = candidate.tanh();
  output_gate = output_gate.logistic();

  Vector c(cell_state, units);
  Vector cell_tanh(cell.cell_tanh, units);
  Vector(cell.previous_cell_state, units) = c;
  c = input_and_forget.tail(units) * c +
      input_and_forget.head(units) * candidate;
  cell_tanh = c.tanh();
  Vector(output, units) = output_gate * cell_tanh;
}

void LstmCellBackward(const LstmCell& cell, const float* doutput,
                      float* dcell_state) {
  const int64_t units = cell.units;
  float* const gates = cell.gates;
#pragma omp simd
  for (int64_t i = 0; i < units; ++i) {
    const float input = gates[i];
    const float forget = gates[units + i];
    const float candidate = gates[2 * units + i];
    const float output = gates[3 * units + i];
    const float cell_tanh = cell.cell_tanh[i];
    const float dc =
        dcell_state[i] + doutput[i] * output * (1 - cell_tanh * cell_tanh);
    gates[i] = dc * candidate * input * (1 - input);
    gates[units + i] = dc * cell.previous_cell_state[i] * forget * (1 - forget);
    gates[2 * units + i] = dc * input * (1 - candidate * candidate);
    gates[3 * units + i] = doutput[i] * cell_tanh * output * (1 - output);
    dcell_state[i] = dc * forget;
  }
}

}  // namespace shapeline::nn::internal::cpu
