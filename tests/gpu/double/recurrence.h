// The arithmetic of one direction of one recurrent layer over one row, in
// double precision and straight from cuDNN's formulas.
#pragma once

#include <cstdint>
#include <vector>

namespace shapeline::gpu_double {

using Vector = std::vector<double>;

// One of cuDNN's "linear layers". The projection has no bias.
struct Linear {
  int64_t outputs = 0;
  int64_t inputs = 0;
  // From the start of the weight space.
  int64_t matrix = 0;
  int64_t bias = -1;
};

struct Cell {
  struct State {
    Vector h;
    Vector c;
  };
  // What one step leaves for its gradient.
  struct Step {
    Vector x;
    State before;
    std::vector<Vector> gates = {};
    Vector recurrent_candidate = {};  // A GRU's.
    Vector cell_tanh = {};            // An LSTM's, as is the next.
    Vector unprojected = {};
  };

  // Moves `state` on.
  Step Forward(const Vector& weights, const Vector& x, State& state) const;
  // Moves the state's gradient back, adds to `dweights`, and gives the input's.
  Vector Backward(const Vector& weights, const Step& step, State& dstate,
                  Vector& dweights) const;

  bool lstm = false;
  // By cuDNN's ids: the input's gates, the recurrent ones, and the projection.
  std::vector<Linear> linears = {};
};

}  // namespace shapeline::gpu_double
