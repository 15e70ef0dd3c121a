// What a Backend is told about its work. All of it is host memory, which a back
// end copies if it needs it after the call.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "shapeline/train/internal/backend/device_ptr.h"
#include "shapeline/train/internal/backend/formulas.h"  // IWYU pragma: export

namespace shapeline::nn::internal {

// One value in one batch: a dense [rows, steps, columns, width] whose padding,
// and whose gradient's padding, is always zero. A position is one vector of
// `width` numbers. A filler row has length 0, which keeps it out of everything.
struct Extents {
  // 0 for vectors, 1 for sequences, 2 for images. An absent axis has extent 1.
  int step_axes = 0;
  int64_t rows = 0;
  int64_t steps = 1;
  int64_t columns = 1;
  int64_t width = 1;
  // Each row's true steps, and true columns.
  std::vector<int64_t> lengths = {};
  std::vector<int64_t> column_lengths = {};

  // One position for each row whose weight is not 0.
  static Extents Vectors(absl::Span<const float> row_weights, int64_t width);

  int64_t elements() const { return rows * steps * columns * width; }
  int64_t real_positions() const;
  int64_t Offset(int64_t row, int64_t step = 0, int64_t column = 0) const {
    return ((row * steps + step) * columns + column) * width;
  }
  Extents WithWidth(int64_t other) const;

  // Calls `visit(row, step, column)` for each real position.
  template <typename Visit>
  void ForEachPosition(const Visit& visit) const {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t step = 0; step < lengths[row]; ++step) {
        for (int64_t column = 0; column < column_lengths[row]; ++column) {
          visit(row, step, column);
        }
      }
    }
  }
};

// Numbers, and where their gradient is added. That is null if it is not wanted.
struct Variable {
  Floats values = {};
  Floats gradient = {};
};

// A value of the model, in one batch.
struct Operand : Variable {
  Extents extents = {};
  // If the values are ids, the same on the host.
  absl::Span<const int32_t> ids = {};
  // Of an RNN's output, if a layer reads it. See RnnState for its layout.
  Variable last_state = {};
};

struct WeightAndBias {
  Variable weight;
  Variable bias;
};

// Working memory, in floats.
struct WorkspaceSize {
  // Lasts for one call.
  int64_t scratch = 0;
  // Lasts from a forward call to its backward call, which may overwrite it.
  int64_t reserve = 0;
  // Why the back end cannot take these extents, if it cannot. It may still
  // take fewer rows.
  absl::Status status = {};
};

struct Workspace {
  Floats scratch = {};
  Floats reserve = {};
};

// Some channels of every real position, between values of equal true lengths.
struct ChannelCopy {
  const Extents& from;
  const Extents& to;
  int64_t channels = 0;
  int64_t first_from = 0;
  int64_t first_to = 0;
  bool add = false;
};

// How a filter or a pool moves along one axis.
struct WindowAxis {
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t zeros_before = 0;

  // From the first tap to the last.
  int64_t reach() const { return dilation * (kernel - 1); }
};

// A filter is [out width, in width, steps.kernel, columns.kernel].
struct Window {
  WindowAxis steps = {};
  WindowAxis columns = {};
};

// A stack of recurrent layers.
struct RnnConfig {
  // Gates come in the orders reset, update, candidate; and input, forget,
  // candidate, output.
  enum class Cell : uint8_t { kGru, kLstm };

  Cell cell = Cell::kGru;
  int64_t units = 0;
  int64_t layers = 1;
  int64_t directions = 1;
  int64_t projection = 0;  // 0 for none.
  int64_t groups = 1;
  DropoutMask dropout = {};          // Between layers.
  bool trains_with_dropout = false;  // Also in evaluation, which has none.
  bool training = false;             // Whether a backward call follows.

  int64_t gates() const { return (cell == Cell::kGru ? 3 : 4) * units; }
  // Of one direction.
  int64_t output_width() const { return projection > 0 ? projection : units; }
  // A layer's state is its output and then, for an LSTM, its cells.
  int64_t state_width() const {
    return output_width() + (cell == Cell::kLstm ? units : 0);
  }
  int64_t stack_state_width() const {
    return layers * directions * state_width();
  }
};

// One direction of one layer of an RNN.
struct RnnWeights {
  Variable input = {};           // [gates, input width / groups]
  Variable recurrent = {};       // [gates, output width / groups]
  Variable input_bias = {};      // [gates]
  Variable recurrent_bias = {};  // [gates]
  Variable projection = {};      // [projection, units]
};

// Each is [rows, layers, directions, state width]. Those that are read may be
// null for zeros, and the others if they are not wanted. A row of no steps ends
// as it began.
struct RnnState {
  ConstFloats initial = {};
  Floats final = {};
  // Backward reads the first and adds to the second.
  ConstFloats final_gradient = {};
  Floats initial_gradient = {};
};

struct AttentionArgs {
  int64_t heads = 1;
  bool causal = false;
  const Operand& query;
  const Operand& key;
  const Operand& value;
};

// Where a loss puts its results.
struct LossResults {
  // The output's gradient, if it has one, gains this times that of sums[0].
  float scale = 0;
  // The sum of the losses is added to sums[0], and those of metrics after it.
  Floats sums = {};
  // It weighs the terms of all sums. These are its copies on the two sides.
  LossMask mask = {};
  LossMask host_mask = {};
};

}  // namespace shapeline::nn::internal
