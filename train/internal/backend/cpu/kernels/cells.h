// One step of one row of a recurrent layer. Backward takes the cell as forward
// left it.
#pragma once

#include <cstdint>

namespace shapeline::nn::internal::cpu {

struct GruCell {
  int64_t units = 0;
  // [3 * units]. Forward takes W x with its bias, and leaves the three gates.
  // Backward leaves the gradient of W x.
  float* gates = nullptr;
  // [3 * units]. Forward takes R h with its bias. Backward leaves its gradient.
  float* recurrent = nullptr;
  // The state before the step.
  const float* previous = nullptr;
};

void GruCellForward(const GruCell& cell, float* state);

// Turns the state's gradient into the part of the previous state's that does
// not pass through R.
void GruCellBackward(const GruCell& cell, float* dstate);

struct LstmCell {
  int64_t units = 0;
  // [4 * units]. Forward takes W x + R h with both biases, and leaves the four
  // gates. Backward leaves the gradient of that sum.
  float* gates = nullptr;
  // Forward leaves the cell state before the step, and the tanh of the one
  // after it.
  float* previous_cell_state = nullptr;
  float* cell_tanh = nullptr;
};

// These move the cell state a step on, and its gradient a step back.
void LstmCellForward(const LstmCell& cell, float* cell_state, float* output);
void LstmCellBackward(const LstmCell& cell, const float* doutput,
                      float* dcell_state);

}  // namespace shapeline::nn::internal::cpu
