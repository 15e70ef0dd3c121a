// The calls without weights that change a value's lengths.
#include <algorithm>

#include "shapeline/train/internal/backend/cpu/cpu_backend.h"
#include "shapeline/train/internal/backend/cpu/kernels/arithmetic.h"

namespace shapeline::nn::internal::cpu {
namespace {

// Calls `visit(in_x, in_y, first)` with the offsets of each position of each
// window and of its result. `first` marks a window's first position.
template <typename Visit>
void ForEachPooled(Workers& workers, const Window& window, const Extents& x,
                   const Extents& y, const Visit& visit) {
  // A task for each row, since windows may overlap.
  workers.ForEach(y.rows, [&](int64_t row) {
    for (int64_t step = 0; step < y.lengths[row]; ++step) {
      for (int64_t down = 0; down < window.steps.kernel; ++down) {
        for (int64_t across = 0; across < window.columns.kernel; ++across) {
          int64_t in_x =
              x.Offset(row, step * window.steps.stride + down, across);
          int64_t in_y = y.Offset(row, step);
          for (int64_t left = y.column_lengths[row]; left > 0; --left) {
            visit(in_x, in_y, down + across == 0);
            in_x += window.columns.stride * x.width;
            in_y += y.width;
          }
        }
      }
    }
  });
}

// Calls `visit(in_x, in_y)` with both offsets of each real number.
template <typename Visit>
void ForEachShuffled(Workers& workers, int64_t scale, const Extents& x,
                     const Extents& y, const Visit& visit) {
  workers.ForEachSegment(x, [&](const Segment& at) {
    int64_t first_x = x.Offset(at.row, at.step, at.column);
    for (int64_t channel = 0; channel < y.width; ++channel) {
      for (int64_t down = 0; down < scale; ++down) {
        for (int64_t across = 0; across < scale; ++across, ++first_x) {
          const int64_t first_y =
              channel + y.Offset(at.row, at.step * scale + down,
                                 at.column * scale + across);
          for (int64_t i = 0; i < at.positions; ++i) {
            visit(first_x + i * x.width, first_y + i * scale * y.width);
          }
        }
      }
    }
  });
}

}  // namespace

void CpuBackend::MaxPoolForward(const Window& window, const Operand& x,
                                const Operand& y) {
  const int64_t width = x.extents.width;
  ForEachPooled(workers_, window, x.extents, y.extents,
                [&](int64_t in_x, int64_t in_y, bool first) {
                  const float* const from = x.values.address() + in_x;
                  float* const to = y.values.address() + in_y;
                  if (first) {
                    std::copy_n(from, width, to);
                  } else {
                    MaxInto(width, from, to);
                  }
                });
  ZeroPadding(y.extents, y.values);
}

void CpuBackend::MaxPoolBackward(const Window& window, const Operand& x,
                                 const Operand& y) {
  ForEachPooled(workers_, window, x.extents, y.extents,
                [&](int64_t in_x, int64_t in_y, bool /*first*/) {
                  MoveWhereEqual(x.extents.width, x.values.address() + in_x,
                                 y.values.address() + in_y,
                                 y.gradient.address() + in_y,
                                 x.gradient.address() + in_x);
                });
}

void CpuBackend::PixelShuffleForward(int64_t scale, const Operand& x,
                                     const Operand& y) {
  ForEachShuffled(workers_, scale, x.extents, y.extents,
                  [&](int64_t in_x, int64_t in_y) {
                    y.values.address()[in_y] = x.values.address()[in_x];
                  });
  ZeroPadding(y.extents, y.values);
}

void CpuBackend::PixelShuffleBackward(int64_t scale, const Operand& x,
                                      const Operand& y) {
  ForEachShuffled(workers_, scale, x.extents, y.extents,
                  [&](int64_t in_x, int64_t in_y) {
                    x.gradient.address()[in_x] += y.gradient.address()[in_y];
                  });
}

void CpuBackend::MeanOverTimeForward(const Operand& x, const Operand& y) {
  const Extents& in = x.extents;
  Zero(y.values, y.extents.elements());
  workers_.ForEach(in.rows, [&](int64_t row) {
    for (int64_t step = 0; step < in.lengths[row]; ++step) {
      AddScaled(in.width, 1.0F / static_cast<float>(in.lengths[row]),
                x.values.address() + in.Offset(row, step),
                y.values.address() + y.extents.Offset(row));
    }
  });
}

void CpuBackend::MeanOverTimeBackward(const Operand& x, const Operand& y) {
  const Extents& in = x.extents;
  workers_.ForEachSegment(in, [&](const Segment& at) {
    for (int64_t i = 0; i < at.positions; ++i) {
      AddScaled(in.width, 1.0F / static_cast<float>(in.lengths[at.row]),
                y.gradient.address() + y.extents.Offset(at.row),
                at.Gradient(x) + i * in.width);
    }
  });
}

void CpuBackend::RepeatOverTimeForward(const Operand& x, const Operand& y) {
  const int64_t width = x.extents.width;
  workers_.ForEachSegment(y.extents, [&](const Segment& at) {
    for (int64_t i = 0; i < at.positions; ++i) {
      std::copy_n(x.values.address() + x.extents.Offset(at.row), width,
                  at.Values(y) + i * width);
    }
  });
  ZeroPadding(y.extents, y.values);
}

void CpuBackend::RepeatOverTimeBackward(const Operand& x, const Operand& y) {
  const Extents& out = y.extents;
  workers_.ForEach(out.rows, [&](int64_t row) {
    for (int64_t step = 0; step < out.lengths[row]; ++step) {
      AddScaled(out.width, 1, y.gradient.address() + out.Offset(row, step),
                x.gradient.address() + x.extents.Offset(row));
    }
  });
}

}  // namespace shapeline::nn::internal::cpu
