// What a Backend is told about its work. All of it is host memory, which a back
// end copies if it needs it after the call.
#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

#include "shapeline/train/internal/device_ptr.h"

namespace shapeline::nn::internal {

// One value in one batch: a dense [rows, steps, width] whose padding, and whose
// gradient's padding, is always zero. A value without steps has one. A filler
// row has length 0, which is how it is kept out of everything.
struct Extents {
  int64_t rows = 0;
  int64_t steps = 0;
  int64_t width = 0;
  std::vector<int64_t> lengths = {};

  int64_t elements() const { return rows * steps * width; }
  int64_t real_steps() const {
    return std::accumulate(lengths.begin(), lengths.end(), int64_t{0});
  }
  Extents WithWidth(int64_t other) const {
    return {rows, steps, other, lengths};
  }
};

// Working memory, in floats.
struct Space {
  // Lasts for one call.
  int64_t scratch = 0;
  // Lasts from a forward call to its backward call, which may spoil it.
  int64_t reserve = 0;
};

struct Workspace {
  Floats scratch = {};
  Floats reserve = {};
};

// Numbers, and where their gradient is added. That is null if it is not wanted.
struct Variable {
  Floats values = {};
  Floats gradient = {};
};

// c[rows, columns] = a[rows, depth] * b[depth, columns], all row-major.
struct Product {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  bool transpose_a = false;  // `a` is stored as [depth, rows].
  bool transpose_b = false;  // `b` is stored as [columns, depth].
  bool add = false;          // Add to `c`.
};

// A cross-correlation along steps, by a filter of [out.width, in.width,
// kernel].
struct Convolution {
  const Extents& in;
  const Extents& out;
  int64_t kernel = 0;
  int64_t stride = 0;
  int64_t dilation = 0;
  int64_t zeros_before = 0;
};

// A stack of GRUs over whole rows, each from a state of zeros.
struct Recurrence {
  const Extents& in;
  int64_t units = 0;
  int64_t layers = 0;
};

// One layer of a Recurrence. Gates come in the order reset, update, candidate.
struct RnnWeights {
  Variable input;           // [3 * units, width]
  Variable recurrent;       // [3 * units, units]
  Variable input_bias;      // [3 * units]
  Variable recurrent_bias;  // [3 * units]
};

// With g for gradient * gradient_scale:
//
//   mean = beta1 * mean + (1 - beta1) * g
//   square = beta2 * square + (1 - beta2) * g * g
//   weight -= step_size * mean / (sqrt(square) * root_scale + epsilon)
struct AdamStep {
  float gradient_scale = 1;
  double beta1 = 0;
  double beta2 = 0;
  float step_size = 0;
  float root_scale = 0;
  float epsilon = 0;
};

}  // namespace shapeline::nn::internal
