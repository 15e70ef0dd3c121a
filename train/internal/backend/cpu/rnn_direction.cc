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

RnnDirection::RnnDirection(const Recurrence& rnn, const Extents& x,
                           bool reversed, Carver& reserve, Carver& scratch)
    : rnn_(&rnn), reversed_(reversed) {
  const int64_t steps = x.real_places();
  const int64_t width = rnn.output_width();
  const int64_t cells = is_gru() ? 0 : rnn.units;
  const int64_t projected = rnn.projection > 0 ? rnn.units : 0;
  gates_ = reserve.Take(steps, rnn.gates());
  previous_ = reserve.Take(steps, width);
  recurrent_ = reserve.Take(steps, is_gru() ? rnn.gates() : 0);
  previous_memory_ = reserve.Take(steps, cells);
  squashed_ = reserve.Take(steps, cells);
  unprojected_ = reserve.Take(steps, projected);

  dprojected_ = scratch.Take(steps, rnn.projection);
  output_ = scratch.Take(x.rows, width);
  memory_ = scratch.Take(x.rows, cells);
  dunprojected_ = scratch.Take(x.rows, projected);
  bias_ = scratch.Take(1, rnn.gates());
  packed_recurrent_ = scratch.Take(
      rnn.groups,
      PackedEitherWay(width / rnn.groups, rnn.gates() / rnn.groups));
  packed_projection_ =
      scratch.Take(1, PackedEitherWay(projected, rnn.projection));

  const int64_t part = rnn.units / rnn.groups;
  for (int64_t group = 0; rnn.groups > 1 && group < rnn.groups; ++group) {
    for (int64_t first = 0; first < rnn.gates(); first += rnn.units) {
      for (int64_t unit = 0; unit < part; ++unit) {
        weight_rows_.push_back(first + group * part + unit);
      }
    }
  }
}

void RnnDirection::Factor::Apply(const Matrix& a, const Matrix& c,
                                 Addend addend) const {
  if (packed != nullptr) {
    MultiplyPacked(a, packed, c, addend);
  } else {
    Multiply(a, matrix, c, addend);
  }
}

Matrix RnnDirection::Part(const Matrix& matrix, int64_t group) const {
  const int64_t width = matrix.columns.count / rnn_->groups;
  return matrix.Columns(group * width, width);
}

Matrix RnnDirection::Block(Floats weights, int64_t width, int64_t group) const {
  Matrix all = RowMajor(weights.address(), rnn_->gates(), width / rnn_->groups);
  if (!weight_rows_.empty()) all.rows.table = weight_rows_.data();
  return Part(all.Transposed(), group).Transposed();
}

int64_t RnnDirection::WeightRow(int64_t gate) const {
  return weight_rows_.empty() ? gate : weight_rows_[gate];
}

void RnnDirection::PrepareFactors(Workers& workers, bool forward) {
  const bool pack = gates_.rows.count > kThin;
  const auto add = [&](const Matrix& matrix, float* packed) {
    factors_.push_back(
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
  workers.ForEach(std::ssize(factors_), [&](int64_t index) {
    Pack(factors_[index].matrix, factors_[index].packed);
  });
}

void RnnDirection::StartForward(Workers& workers, const Matrix& x) {
  PrepareFactors(workers, /*forward=*/true);
  for (int64_t gate = 0; gate < rnn_->gates(); ++gate) {
    const int64_t row = WeightRow(gate);
    // A GRU's reset gate scales the recurrent bias, so there it stays apart.
    bias_.data[gate] =
        weights_.input_bias.values.address()[row] +
        (is_gru() ? 0 : weights_.recurrent_bias.values.address()[row]);
  }
  for (int64_t group = 0; group < rnn_->groups; ++group) {
    workers.Multiply(
        Part(x, group),
        Block(weights_.input.values, x.columns.count, group).Transposed(),
        Part(gates_, group), {.bias = Part(bias_, group).data});
  }
}

void RnnDirection::ForwardCells(int64_t step, int64_t seat) const {
  if (is_gru()) {
    return GruCellForward({rnn_->units, RowOf(gates_, step),
                           RowOf(recurrent_, step), RowOf(previous_, step)},
                          RowOf(output_, seat));
  }
  float* const output =
      rnn_->projection > 0 ? RowOf(unprojected_, step) : RowOf(output_, seat);
  const int64_t part = rnn_->units / rnn_->groups;
  for (int64_t unit = 0; unit < rnn_->units; unit += part) {
    LstmCellForward(
        {part, RowOf(gates_, step) + 4 * unit,
         RowOf(previous_memory_, step) + unit, RowOf(squashed_, step) + unit},
        RowOf(memory_, seat) + unit, output + unit);
  }
}

void RnnDirection::RunForward(const Packing::Team& team, const Matrix& initial,
                              const Matrix& y, const Matrix& final) const {
  const int64_t seats = std::ssize(team.rows);
  const Matrix output = output_.Rows(team.first_seat, seats);
  const Matrix memory = memory_.Rows(team.first_seat, seats);
  const int64_t width = output.columns.count;
  const auto ours = [&](Matrix state) {
    state.rows = {seats, state.rows.stride, team.rows.data()};
    return state;
  };
  if (initial.data != nullptr) {
    CopyRows(ours(initial).Columns(0, width), output);
    CopyRows(ours(initial).Columns(width, memory.columns.count), memory);
  } else {
    ZeroRows(output);
    ZeroRows(memory);
  }

  const int64_t steps = std::ssize(team.slices);
  for (int64_t time = 0; time < steps; ++time) {
    const auto [first, rows] = team.slices[reversed_ ? steps - 1 - time : time];
    const Matrix state = output.Rows(0, rows);
    CopyRows(state, previous_.Rows(first, rows));
    if (is_gru()) {
      factors_[0].Apply(state, recurrent_.Rows(first, rows),
                        {.bias = weights_.recurrent_bias.values.address()});
    }
    for (int64_t group = 0; !is_gru() && group < rnn_->groups; ++group) {
      factors_[group].Apply(Part(state, group),
                            Part(gates_.Rows(first, rows), group),
                            {.result = true});
    }
    for (int64_t row = 0; row < rows; ++row) {
      ForwardCells(first + row, team.first_seat + row);
    }
    if (rnn_->projection > 0) {
      factors_.back().Apply(unprojected_.Rows(first, rows), state, {});
    }
    CopyRows(state, y.Rows(first, rows));
  }

  if (final.data == nullptr) return;
  CopyRows(output, ours(final));
  CopyRows(memory, ours(final).Columns(width, memory.columns.count));
}

void RnnDirection::StartBackward(Workers& workers) {
  PrepareFactors(workers, /*forward=*/false);
  ZeroRows(output_);
  ZeroRows(memory_);
}

void RnnDirection::BackwardCells(int64_t step, int64_t seat) const {
  if (is_gru()) {
    return GruCellBackward({rnn_->units, RowOf(gates_, step),
                            RowOf(recurrent_, step), RowOf(previous_, step)},
                           RowOf(output_, seat));
  }
  const float* const doutput =
      RowOf(rnn_->projection > 0 ? dunprojected_ : output_, seat);
  const int64_t part = rnn_->units / rnn_->groups;
  for (int64_t unit = 0; unit < rnn_->units; unit += part) {
    LstmCellBackward(
        {part, RowOf(gates_, step) + 4 * unit,
         RowOf(previous_memory_, step) + unit, RowOf(squashed_, step) + unit},
        doutput + unit, RowOf(memory_, seat) + unit);
  }
}

void RnnDirection::RunBackward(const Packing::Team& team,
                               const Matrix& dy) const {
  const int64_t steps = std::ssize(team.slices);
  for (int64_t time = steps - 1; time >= 0; --time) {
    const auto [first, rows] = team.slices[reversed_ ? steps - 1 - time : time];
    const Matrix dstate = output_.Rows(team.first_seat, rows);
    for (int64_t row = 0; row < rows; ++row) {
      AddScaled(dy.columns.count, 1, RowOf(dy, first + row),
                RowOf(dstate, row));
    }
    if (rnn_->projection > 0) {
      CopyRows(dstate, dprojected_.Rows(first, rows));
      factors_.back().Apply(dstate, dunprojected_.Rows(team.first_seat, rows),
                            {});
    }
    for (int64_t row = 0; row < rows; ++row) {
      BackwardCells(first + row, team.first_seat + row);
    }
    const Matrix drecurrent =
        (is_gru() ? recurrent_ : gates_).Rows(first, rows);
    for (int64_t group = 0; time > 0 && group < rnn_->groups; ++group) {
      factors_[group].Apply(Part(drecurrent, group), Part(dstate, group),
                            {.result = is_gru()});
    }
  }
}

void RnnDirection::FinishBackward(Workers& workers, const Matrix& x,
                                  const Matrix& dx, bool add_to_dx) const {
  const Matrix& drecurrent = is_gru() ? recurrent_ : gates_;
  const int64_t width = x.columns.count;
  for (int64_t group = 0; group < rnn_->groups; ++group) {
    workers.Multiply(Part(gates_, group).Transposed(), Part(x, group),
                     Block(weights_.input.gradient, width, group),
                     {.result = true});
    workers.Multiply(
        Part(drecurrent, group).Transposed(), Part(previous_, group),
        Block(weights_.recurrent.gradient, rnn_->output_width(), group),
        {.result = true});
    if (dx.data == nullptr) continue;
    workers.Multiply(Part(gates_, group),
                     Block(weights_.input.values, width, group),
                     Part(dx, group), {.result = add_to_dx});
  }
  if (rnn_->projection > 0) {
    workers.Multiply(dprojected_.Transposed(), unprojected_,
                     RowMajor(weights_.projection.gradient.address(),
                              rnn_->projection, rnn_->units),
                     {.result = true});
  }

  const Extents all = {.step_axes = 1,
                       .rows = 1,
                       .steps = gates_.rows.count,
                       .width = rnn_->gates(),
                       .lengths = {gates_.rows.count}};
  const std::vector<float> dinput = workers.SumPlaces(all, Floats(gates_.data));
  const std::vector<float> dhidden =
      is_gru() ? workers.SumPlaces(all, Floats(recurrent_.data)) : dinput;
  for (int64_t gate = 0; gate < rnn_->gates(); ++gate) {
    const int64_t row = WeightRow(gate);
    weights_.input_bias.gradient.address()[row] += dinput[gate];
    weights_.recurrent_bias.gradient.address()[row] += dhidden[gate];
  }
}

}  // namespace shapeline::nn::internal::cpu
