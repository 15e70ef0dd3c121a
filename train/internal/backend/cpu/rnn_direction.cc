#include "shapeline/train/internal/backend/cpu/rnn_direction.h"

#include <algorithm>

#include "shapeline/train/internal/backend/cpu/kernels/arithmetic.h"
#include "shapeline/train/internal/backend/cpu/kernels/cells.h"

namespace shapeline::nn::internal::cpu {
namespace {

float* RowOf(const Matrix& matrix, int64_t row) {
  return matrix.data + matrix.rows[row];
}

void CopyRows(const Matrix& from, const Matrix& to) {
  for (int64_t row = 0; row < from.rows.count; ++row) {
    std::copy_n(RowOf(from, row), from.columns.count, RowOf(to, row));
  }
}

void AddRows(const Matrix& from, const Matrix& to) {
  for (int64_t row = 0; row < from.rows.count; ++row) {
    AddScaled(from.columns.count, 1, RowOf(from, row), RowOf(to, row));
  }
}

// A partition's rows of a matrix that has one for each row of the batch.
Matrix RowsOf(const Packing::Partition& partition, Matrix all) {
  all.rows = {std::ssize(partition.rows), all.rows.stride,
              partition.rows.data()};
  return all;
}

// Of a dense matrix.
void ZeroRows(const Matrix& matrix) {
  std::fill_n(matrix.data, matrix.rows.count * matrix.columns.count, 0.0F);
}

// Enough for the matrix or its transpose.
int64_t PackedEitherWay(int64_t rows, int64_t columns) {
  const int64_t straight = PackedSize(rows, columns);
  return Aligned(std::max(straight, PackedSize(columns, rows)));
}

}  // namespace

RnnDirection::RnnDirection(const RnnConfig& rnn, const Extents& x,
                           bool reversed, BumpAllocator& reserve,
                           BumpAllocator& scratch)
    : rnn_(&rnn), reversed_(reversed) {
  const int64_t steps = x.real_positions();
  const int64_t width = rnn.output_width();
  const int64_t cells = is_gru() ? 0 : rnn.units;
  const int64_t projected = rnn.projection > 0 ? rnn.units : 0;
  gates_ = reserve.Take(steps, rnn.gates());
  previous_ = reserve.Take(steps, width);
  recurrent_ = reserve.Take(steps, is_gru() ? rnn.gates() : 0);
  previous_cell_state_ = reserve.Take(steps, cells);
  cell_tanh_ = reserve.Take(steps, cells);
  unprojected_ = reserve.Take(steps, projected);

  dprojected_ = scratch.Take(steps, rnn.projection);
  output_ = scratch.Take(x.rows, width);
  cell_state_ = scratch.Take(x.rows, cells);
  dunprojected_ = scratch.Take(x.rows, projected);
  bias_ = scratch.Take(1, rnn.gates());
  packed_recurrent_ = scratch.Take(
      rnn.groups,
      PackedEitherWay(width / rnn.groups, rnn.gates() / rnn.groups));
  packed_projection_ =
      scratch.Take(1, PackedEitherWay(projected, rnn.projection));

  const int64_t group_units = rnn.units / rnn.groups;
  for (int64_t group = 0; rnn.groups > 1 && group < rnn.groups; ++group) {
    for (int64_t first = 0; first < rnn.gates(); first += rnn.units) {
      for (int64_t unit = 0; unit < group_units; ++unit) {
        weight_rows_.push_back(first + group * group_units + unit);
      }
    }
  }
}

void RnnDirection::StepWeights::Apply(const Matrix& a, const Matrix& c,
                                      Addend addend) const {
  if (packed != nullptr) {
    MatmulPacked(a, packed, c, addend);
  } else {
    Matmul(a, matrix, c, addend);
  }
}

Matrix RnnDirection::GroupColumns(const Matrix& matrix, int64_t group) const {
  const int64_t width = matrix.columns.count / rnn_->groups;
  return matrix.Columns(group * width, width);
}

Matrix RnnDirection::Block(Floats weights, int64_t width, int64_t group) const {
  Matrix all = RowMajor(weights.address(), rnn_->gates(), width / rnn_->groups);
  if (!weight_rows_.empty()) all.rows.table = weight_rows_.data();
  return GroupColumns(all.Transposed(), group).Transposed();
}

int64_t RnnDirection::WeightRow(int64_t gate) const {
  return weight_rows_.empty() ? gate : weight_rows_[gate];
}

void RnnDirection::PrepareStepWeights(Workers& workers, bool forward) {
  const bool pack = gates_.rows.count > kThin;
  const auto add = [&](const Matrix& matrix, float* packed) {
    step_weights_.push_back(
        {forward ? matrix.Transposed() : matrix, pack ? packed : nullptr});
  };
  for (int64_t group = 0; group < rnn_->groups; ++group) {
    add(Block(weights_.recurrent.values, rnn_->output_width(), group),
        RowOf(packed_recurrent_, group));
  }
  if (rnn_->projection > 0) {
    add(RowMajor(weights_.projection.values.address(), rnn_->projection,
                 rnn_->units),
        packed_projection_.data);
  }
  if (!pack) return;
  workers.ForEach(std::ssize(step_weights_), [&](int64_t index) {
    Pack(step_weights_[index].matrix, step_weights_[index].packed);
  });
}

void RnnDirection::StartForward(Workers& workers, const Matrix& x) {
  PrepareStepWeights(workers, /*forward=*/true);
  for (int64_t gate = 0; gate < rnn_->gates(); ++gate) {
    const int64_t row = WeightRow(gate);
    // A GRU's reset gate scales the recurrent bias, so there it stays apart.
    bias_.data[gate] =
        weights_.input_bias.values.address()[row] +
        (is_gru() ? 0 : weights_.recurrent_bias.values.address()[row]);
  }
  for (int64_t group = 0; group < rnn_->groups; ++group) {
    workers.Matmul(
        GroupColumns(x, group),
        Block(weights_.input.values, x.columns.count, group).Transposed(),
        GroupColumns(gates_, group), {.bias = GroupColumns(bias_, group).data});
  }
}

void RnnDirection::ForwardCells(int64_t step, int64_t state_row) const {
  if (is_gru()) {
    return GruCellForward({rnn_->units, RowOf(gates_, step),
                           RowOf(recurrent_, step), RowOf(previous_, step)},
                          RowOf(output_, state_row));
  }
  float* const output = rnn_->projection > 0 ? RowOf(unprojected_, step)
                                             : RowOf(output_, state_row);
  const int64_t group_units = rnn_->units / rnn_->groups;
  for (int64_t unit = 0; unit < rnn_->units; unit += group_units) {
    LstmCellForward({group_units, RowOf(gates_, step) + 4 * unit,
                     RowOf(previous_cell_state_, step) + unit,
                     RowOf(cell_tanh_, step) + unit},
                    RowOf(cell_state_, state_row) + unit, output + unit);
  }
}

void RnnDirection::LoadState(const Packing::Partition& partition,
                             const Matrix& from) const {
  const int64_t rows = std::ssize(partition.rows);
  int64_t first = 0;
  for (const Matrix& all : {output_, cell_state_}) {
    const Matrix part = all.Rows(partition.first_state_row, rows);
    if (from.data == nullptr) {
      ZeroRows(part);
    } else {
      CopyRows(RowsOf(partition, from).Columns(first, part.columns.count),
               part);
    }
    first += part.columns.count;
  }
}

void RnnDirection::StoreState(const Packing::Partition& partition,
                              const Matrix& to, bool add) const {
  if (to.data == nullptr) return;
  const int64_t rows = std::ssize(partition.rows);
  int64_t first = 0;
  for (const Matrix& all : {output_, cell_state_}) {
    const Matrix part = all.Rows(partition.first_state_row, rows);
    const Matrix ours =
        RowsOf(partition, to).Columns(first, part.columns.count);
    if (add) {
      AddRows(part, ours);
    } else {
      CopyRows(part, ours);
    }
    first += part.columns.count;
  }
}

void RnnDirection::RunForward(const Packing::Partition& partition,
                              const Matrix& initial, const Matrix& y,
                              const Matrix& final) const {
  LoadState(partition, initial);
  const int64_t steps = std::ssize(partition.slices);
  for (int64_t time = 0; time < steps; ++time) {
    const auto [first, rows] =
        partition.slices[reversed_ ? steps - 1 - time : time];
    const Matrix state = output_.Rows(partition.first_state_row, rows);
    CopyRows(state, previous_.Rows(first, rows));
    if (is_gru()) {
      step_weights_[0].Apply(
          state, recurrent_.Rows(first, rows),
          {.bias = weights_.recurrent_bias.values.address()});
    }
    for (int64_t group = 0; !is_gru() && group < rnn_->groups; ++group) {
      step_weights_[group].Apply(GroupColumns(state, group),
                                 GroupColumns(gates_.Rows(first, rows), group),
                                 {.result = true});
    }
    for (int64_t row = 0; row < rows; ++row) {
      ForwardCells(first + row, partition.first_state_row + row);
    }
    if (rnn_->projection > 0) {
      step_weights_.back().Apply(unprojected_.Rows(first, rows), state, {});
    }
    CopyRows(state, y.Rows(first, rows));
  }
  StoreState(partition, final, /*add=*/false);
}

void RnnDirection::StartBackward(Workers& workers) {
  PrepareStepWeights(workers, /*forward=*/false);
}

void RnnDirection::BackwardCells(int64_t step, int64_t state_row) const {
  if (is_gru()) {
    return GruCellBackward({rnn_->units, RowOf(gates_, step),
                            RowOf(recurrent_, step), RowOf(previous_, step)},
                           RowOf(output_, state_row));
  }
  const float* const doutput =
      RowOf(rnn_->projection > 0 ? dunprojected_ : output_, state_row);
  const int64_t group_units = rnn_->units / rnn_->groups;
  for (int64_t unit = 0; unit < rnn_->units; unit += group_units) {
    LstmCellBackward({group_units, RowOf(gates_, step) + 4 * unit,
                      RowOf(previous_cell_state_, step) + unit,
                      RowOf(cell_tanh_, step) + unit},
                     doutput + unit, RowOf(cell_state_, state_row) + unit);
  }
}

void RnnDirection::RunBackward(const Packing::Partition& partition,
                               const Matrix& dfinal, const Matrix& dy,
                               const Matrix& dinitial) const {
  LoadState(partition, dfinal);
  const int64_t steps = std::ssize(partition.slices);
  for (int64_t time = steps - 1; time >= 0; --time) {
    const auto [first, rows] =
        partition.slices[reversed_ ? steps - 1 - time : time];
    const Matrix dstate = output_.Rows(partition.first_state_row, rows);
    AddRows(dy.Rows(first, rows), dstate);
    if (rnn_->projection > 0) {
      CopyRows(dstate, dprojected_.Rows(first, rows));
      step_weights_.back().Apply(
          dstate, dunprojected_.Rows(partition.first_state_row, rows), {});
    }
    for (int64_t row = 0; row < rows; ++row) {
      BackwardCells(first + row, partition.first_state_row + row);
    }
    const Matrix drecurrent =
        (is_gru() ? recurrent_ : gates_).Rows(first, rows);
    if (time == 0 && dinitial.data == nullptr) break;
    for (int64_t group = 0; group < rnn_->groups; ++group) {
      step_weights_[group].Apply(GroupColumns(drecurrent, group),
                                 GroupColumns(dstate, group),
                                 {.result = is_gru()});
    }
  }
  StoreState(partition, dinitial, /*add=*/true);
}

void RnnDirection::FinishBackward(Workers& workers, const Matrix& x,
                                  const Matrix& dx, bool add_to_dx) const {
  const Matrix& drecurrent = is_gru() ? recurrent_ : gates_;
  const int64_t width = x.columns.count;
  for (int64_t group = 0; group < rnn_->groups; ++group) {
    workers.Matmul(
        GroupColumns(gates_, group).Transposed(), GroupColumns(x, group),
        Block(weights_.input.gradient, width, group), {.result = true});
    workers.Matmul(
        GroupColumns(drecurrent, group).Transposed(),
        GroupColumns(previous_, group),
        Block(weights_.recurrent.gradient, rnn_->output_width(), group),
        {.result = true});
    if (dx.data == nullptr) continue;
    workers.Matmul(GroupColumns(gates_, group),
                   Block(weights_.input.values, width, group),
                   GroupColumns(dx, group), {.result = add_to_dx});
  }
  if (rnn_->projection > 0) {
    workers.Matmul(dprojected_.Transposed(), unprojected_,
                   RowMajor(weights_.projection.gradient.address(),
                            rnn_->projection, rnn_->units),
                   {.result = true});
  }

  const Extents all = {.step_axes = 1,
                       .rows = 1,
                       .steps = gates_.rows.count,
                       .width = rnn_->gates(),
                       .lengths = {gates_.rows.count}};
  const std::vector<float> dinput =
      workers.SumPositions(all, Floats(gates_.data));
  const std::vector<float> dhidden =
      is_gru() ? workers.SumPositions(all, Floats(recurrent_.data)) : dinput;
  for (int64_t gate = 0; gate < rnn_->gates(); ++gate) {
    const int64_t row = WeightRow(gate);
    weights_.input_bias.gradient.address()[row] += dinput[gate];
    weights_.recurrent_bias.gradient.address()[row] += dhidden[gate];
  }
}

}  // namespace shapeline::nn::internal::cpu
