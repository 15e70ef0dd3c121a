// Kernels that move numbers from one layout to another.
#pragma once

#include "shapeline/gpu/internal/kernels/indexing.h"

namespace shapeline::nn::internal::cuda {

// Over the numbers of `y`, which get the bias if there is one.
struct Mask {
  Positions positions;
  Out y;
  In bias = {};

  SL_KERNEL void operator()(int64_t i) const {
    if (!positions.IsReal(positions.Number(i))) {
      y[i] = 0;
    } else if (bias) {
      y[i] += bias[i % positions.width];
    }
  }
};

// Over the numbers of `out`. Its channels from `first_to` on take `channels` of
// `from`, whose positions lie further on by `shift`; beyond its edges are
// zeros.
struct CopyPositions {
  Grid in;
  In from;
  Positions out;
  Out to;
  int64_t channels = 0;
  int64_t first_to = 0;
  bool add = false;
  Coordinates shift = {};

  SL_KERNEL void operator()(int64_t i) const {
    const Coordinates at = out.Number(i);
    const Coordinates source = {at.row, at.step + shift.step,
                                at.column + shift.column,
                                at.channel - first_to + shift.channel};
    if (!out.IsReal(at) || source.step < 0 || source.step >= in.steps ||
        source.column < 0 || source.column >= in.columns) {
      if (!add) to[i] = 0;
    } else if (at.channel >= first_to && at.channel < first_to + channels) {
      to[i] = add ? to[i] + from[in(source)] : from[in(source)];
    }
  }
};

// Over the numbers of the large side. Forward it sets them, and backward it
// adds them to the small side.
struct ShufflePixels {
  int64_t scale;
  Grid small;
  Out small_numbers;
  Positions large;
  Out large_numbers;
  bool backward;

  SL_KERNEL void operator()(int64_t i) const {
    const Coordinates at = large.Number(i);
    const int64_t other = small(
        {at.row, at.step / scale, at.column / scale,
         (at.channel * scale + at.step % scale) * scale + at.column % scale});
    if (!backward) {
      large_numbers[i] = large.IsReal(at) ? small_numbers[other] : 0;
    } else if (large.IsReal(at)) {
      small_numbers[other] += large_numbers[i];
    }
  }
};

// Over a filter [out, in, taps], whose transpose is [out, taps, in]. Forward
// it sets the transpose, and backward it adds from it.
struct TransposeFilter {
  int64_t in;
  int64_t taps;
  Out filter;
  Out transposed;
  bool backward;

  SL_KERNEL void operator()(int64_t i) const {
    const int64_t other =
        (i / (in * taps) * taps + i % taps) * in + i / taps % in;
    if (backward) {
      filter[i] += transposed[other];
    } else {
      transposed[other] = filter[i];
    }
  }
};

// Over the gates of one recurrent weight, as cuDNN has them: [units, columns]
// each, at `starts` in its weight space. Ours keeps just the diagonal blocks.
// Forward it sets cuDNN's, and backward it adds from them.
struct CopyGateWeights {
  int64_t starts[4] = {};
  int64_t units = 0;
  int64_t columns = 1;
  int64_t groups = 1;
  Out ours = {};
  Out space = {};
  bool backward = false;

  SL_KERNEL void operator()(int64_t i) const {
    const int64_t row = i / columns;
    const int64_t unit = row % units;
    const int64_t block = columns / groups;
    const int64_t column = i % columns - unit / (units / groups) * block;
    const bool kept = column >= 0 && column < block;
    float& theirs = space[starts[row / units] + i % (units * columns)];
    if (!backward) {
      theirs = kept ? ours[row * block + column] : 0;
    } else if (kept) {
      ours[row * block + column] += theirs;
    }
  }
};

// Over cuDNN's states [layers * directions, rows, width]. Ours have a pitch for
// each of the first two, and start at `first`. A row of no steps is zeros to
// cuDNN, and comes out as it went in.
struct CopyStates {
  Positions x;
  int64_t width;
  int64_t first;
  int64_t layer_pitch;
  int64_t row_pitch;
  In given;  // Ours, as they went in. Null for zeros.
  Out theirs;
  // Ours, as they come out. If it is null, `theirs` is set from `given`.
  Out result;
  bool add;

  SL_KERNEL void operator()(int64_t i) const {
    const int64_t row = i / width % x.rows;
    const int64_t ours =
        first + row * row_pitch + i / width / x.rows * layer_pitch + i % width;
    const float in = given ? given[ours] : 0;
    const bool runs = x.Length(row) > 0;
    if (!result) {
      theirs[i] = runs ? in : 0;
    } else {
      result[ours] = (add ? result[ours] : 0) + (runs ? theirs[i] : in);
    }
  }
};

}  // namespace shapeline::nn::internal::cuda
