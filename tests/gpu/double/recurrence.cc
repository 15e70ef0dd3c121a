#include "tests/gpu/double/recurrence.h"

#include <cmath>
#include <numeric>

namespace shapeline::gpu_double {
namespace {

constexpr size_t kProjection = 8;

Vector Apply(const Linear& linear, const Vector& weights, const Vector& x) {
  Vector y(linear.outputs);
  for (int64_t i = 0; i < linear.outputs; ++i) {
    y[i] = std::transform_reduce(
        x.begin(), x.end(), &weights[linear.matrix + i * linear.inputs],
        linear.bias < 0 ? 0 : weights[linear.bias + i]);
  }
  return y;
}

void Through(const Linear& linear, const Vector& weights, const Vector& x,
             const Vector& dy, Vector& dx, Vector& dweights) {
  for (int64_t i = 0; i < linear.outputs; ++i) {
    const int64_t first = linear.matrix + i * linear.inputs;
    const double slope = dy[i];
    for (int64_t j = 0; j < linear.inputs; ++j)
      dx[j] += slope * weights[first + j];
    for (int64_t j = 0; j < linear.inputs; ++j)
      dweights[first + j] += slope * x[j];
    if (linear.bias >= 0) dweights[linear.bias + i] += slope;
  }
}

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

}  // namespace

Cell::Step Cell::Forward(const Vector& weights, const Vector& x,
                         State& state) const {
  const size_t count = lstm ? 4 : 3;
  Step step = {x, state};
  std::vector<Vector>& gates = step.gates;
  for (size_t gate = 0; gate < count; ++gate) {
    Vector& sum = gates.emplace_back(Apply(linears[gate], weights, x));
    const Vector recurrent = Apply(linears[count + gate], weights, state.h);
    const bool resets = !lstm && gate == 2;
    if (resets) step.recurrent_candidate = recurrent;
    for (size_t i = 0; i < sum.size(); ++i) {
      sum[i] += (resets ? gates[0][i] : 1) * recurrent[i];
      sum[i] = gate == 2 ? std::tanh(sum[i]) : Sigmoid(sum[i]);
    }
  }
  for (size_t i = 0; i < gates[0].size(); ++i) {
    if (lstm) {
      state.c[i] = gates[1][i] * state.c[i] + gates[0][i] * gates[2][i];
      step.cell_tanh.push_back(std::tanh(state.c[i]));
      step.unprojected.push_back(gates[3][i] * step.cell_tanh[i]);
    } else {
      state.h[i] = (1 - gates[1][i]) * gates[2][i] + gates[1][i] * state.h[i];
    }
  }
  if (lstm) {
    state.h = linears.size() > kProjection
                  ? Apply(linears[kProjection], weights, step.unprojected)
                  : step.unprojected;
  }
  return step;
}

Vector Cell::Backward(const Vector& weights, const Step& step, State& dstate,
                      Vector& dweights) const {
  const std::vector<Vector>& gates = step.gates;
  const size_t count = gates.size();
  const size_t units = gates[0].size();
  Vector dout = dstate.h;
  if (linears.size() > kProjection) {
    dout.assign(units, 0);
    Through(linears[kProjection], weights, step.unprojected, dstate.h, dout,
            dweights);
  }
  dstate.h.assign(dstate.h.size(), 0);

  // Of each linear layer's output.
  std::vector<Vector> slopes(2 * count, Vector(units));
  for (size_t i = 0; i < units; ++i) {
    const auto set = [&](size_t gate, double slope) {
      const double value = gates[gate][i];
      slopes[gate][i] = slopes[count + gate][i] =
          slope * (gate == 2 ? 1 - value * value : value * (1 - value));
    };
    if (lstm) {
      const double dc =
          dstate.c[i] +
          dout[i] * gates[3][i] * (1 - step.cell_tanh[i] * step.cell_tanh[i]);
      set(0, dc * gates[2][i]);
      set(1, dc * step.before.c[i]);
      set(2, dc * gates[0][i]);
      set(3, dout[i] * step.cell_tanh[i]);
      dstate.c[i] = dc * gates[1][i];
    } else {
      set(2, dout[i] * (1 - gates[1][i]));
      set(1, dout[i] * (step.before.h[i] - gates[2][i]));
      set(0, slopes[2][i] * step.recurrent_candidate[i]);
      slopes[count + 2][i] *= gates[0][i];
      dstate.h[i] = dout[i] * gates[1][i];
    }
  }
  Vector dx(step.x.size());
  for (size_t gate = 0; gate < count; ++gate) {
    Through(linears[gate], weights, step.x, slopes[gate], dx, dweights);
    Through(linears[count + gate], weights, step.before.h, slopes[count + gate],
            dstate.h, dweights);
  }
  return dx;
}

}  // namespace shapeline::gpu_double
