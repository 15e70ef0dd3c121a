// The scratch holds the sums for the filter's gradient, and after them a copy
// of the input, or of the output's gradient, within margins of zeros.
#include <algorithm>
#include <vector>

#include "shapeline/train/internal/backend/cpu/correlation.h"
#include "shapeline/train/internal/backend/cpu/cpu_backend.h"

namespace shapeline::nn::internal::cpu {
namespace {

// Where a value lies within its margins.
struct Margins {
  Extents whole;
  int64_t top = 0;
  int64_t left = 0;
};

Margins InputMargins(const Window& window, const Extents& x) {
  return {{.rows = x.rows,
           .steps = x.steps + window.steps.reach(),
           .columns = x.columns + window.columns.reach(),
           .width = x.width},
          window.steps.zeros_before,
          window.columns.zeros_before};
}

// How many outputs before the first would see the first input.
int64_t OutputsBefore(const WindowAxis& slide) {
  return (slide.reach() - slide.zeros_before) / slide.stride;
}

Margins OutputMargins(const Window& window, const Extents& x,
                      const Extents& y) {
  const auto extent = [](const WindowAxis& slide, int64_t inputs) {
    return OutputsBefore(slide) +
           CeilDivide(inputs + slide.zeros_before, slide.stride);
  };
  return {{.rows = y.rows,
           .steps = extent(window.steps, x.steps),
           .columns = extent(window.columns, x.columns),
           .width = y.width},
          OutputsBefore(window.steps),
          OutputsBefore(window.columns)};
}

void CopyIntoMargins(Workers& workers, const Extents& in, Floats from,
                     const Margins& margins, Floats to) {
  const Extents& out = margins.whole;
  if (out.elements() == 0) return;
  const int64_t lines = CeilDivide(kTaskFloats, out.columns * out.width);
  const int64_t all = out.rows * out.steps;
  workers.ForEach(CeilDivide(all, lines), [&](int64_t task) {
    const int64_t end = std::min(all, (task + 1) * lines);
    // Each turn zeroes up to a run of real numbers, and copies that.
    float* done = to.address() + out.Offset(0, task * lines);
    for (int64_t line = task * lines; line < end;) {
      const int64_t row = line / out.steps;
      const int64_t step = line % out.steps - margins.top;
      if (step < 0 || step >= in.lengths[row]) {
        line = step < 0 ? line - step : (row + 1) * out.steps;
        continue;
      }
      const int64_t run = in.columns == out.columns
                              ? std::min(in.lengths[row] - step, end - line)
                              : 1;
      float* const start = to.address() + out.Offset(0, line, margins.left);
      std::fill(done, start, 0.0F);
      done = std::copy_n(from.address() + in.Offset(row, step),
                         run * in.columns * in.width, start);
      line += run;
    }
    std::fill(done, to.address() + out.Offset(0, end), 0.0F);
  });
}

CorrelationAxis ForwardAxis(const WindowAxis& slide) {
  CorrelationAxis sweep = {.stride = slide.stride};
  for (int64_t tap = 0; tap < slide.kernel; ++tap) {
    sweep.taps.push_back({tap, tap * slide.dilation});
  }
  return sweep;
}

// Over the inputs that are `phase` past a multiple of the stride.
CorrelationAxis BackwardAxis(const WindowAxis& slide, int64_t phase) {
  CorrelationAxis sweep = {.first = phase, .pitch = slide.stride};
  for (int64_t tap = slide.kernel - 1; tap >= 0; --tap) {
    const int64_t start = phase + slide.zeros_before - tap * slide.dilation;
    if (start % slide.stride != 0) continue;
    sweep.taps.push_back({tap, OutputsBefore(slide) + start / slide.stride});
  }
  return sweep;
}

int64_t TapsOf(const Window& window) {
  return window.steps.kernel * window.columns.kernel;
}

Correlation ForwardCorrelation(const Window& window, const Margins& x,
                               const Extents& y) {
  return {x.whole,
          y,
          ForwardAxis(window.steps),
          ForwardAxis(window.columns),
          {.target_channel = x.whole.width * TapsOf(window),
           .source_channel = TapsOf(window),
           .step_tap = window.columns.kernel}};
}

std::vector<Correlation> BackwardCorrelations(const Window& window,
                                              const Margins& dy,
                                              const Extents& x) {
  const FilterStrides strides = {.target_channel = TapsOf(window),
                                 .source_channel = x.width * TapsOf(window),
                                 .step_tap = window.columns.kernel};
  std::vector<Correlation> phases;
  for (int64_t down = 0; down < std::min(window.steps.stride, x.steps);
       ++down) {
    for (int64_t across = 0;
         across < std::min(window.columns.stride, x.columns); ++across) {
      phases.emplace_back(dy.whole, x, BackwardAxis(window.steps, down),
                          BackwardAxis(window.columns, across), strides);
    }
  }
  return phases;
}

int64_t FilterSums(const Window& window, const Extents& x, const Extents& y) {
  return Aligned(
      Correlation::FilterScratch(TapsOf(window) * x.width * y.width));
}

// The fraction of a matmul's work that is of use, with so many columns.
double ColumnUtilization(int64_t columns) {
  return static_cast<double>(columns) /
         static_cast<double>(PackedSize(1, columns));
}

}  // namespace

WorkspaceSize CpuBackend::ConvolutionWorkspace(const Window& window,
                                               const Extents& x,
                                               const Extents& y) {
  return {.scratch = FilterSums(window, x, y) +
                     std::max(InputMargins(window, x).whole.elements(),
                              OutputMargins(window, x, y).whole.elements())};
}

void CpuBackend::ConvolutionForward(const Window& window, const Operand& x,
                                    const WeightAndBias& weights,
                                    const Operand& y, Workspace space) {
  const Margins margins = InputMargins(window, x.extents);
  CopyIntoMargins(workers_, x.extents, x.values, margins, space.scratch);
  ForwardCorrelation(window, margins, y.extents)
      .Apply(workers_, space.scratch, weights.weight.values, y.values,
             {.bias = weights.bias.values.address()});
  ZeroPadding(y.extents, y.values);
}

void CpuBackend::ConvolutionBackward(const Window& window, const Operand& x,
                                     const WeightAndBias& weights,
                                     const Operand& y, Workspace space) {
  BiasBackward(y, weights.bias);
  const Floats sums = space.scratch;
  const Floats copy = sums + FilterSums(window, x.extents, y.extents);
  // The filter's gradient is the patches of either side times the other side.
  // Wide is best for the other side, and at a tie this saves a copy.
  const bool from_output =
      ColumnUtilization(x.extents.width) >= ColumnUtilization(y.extents.width);
  if (!from_output) {
    const Margins margins = InputMargins(window, x.extents);
    CopyIntoMargins(workers_, x.extents, x.values, margins, copy);
    ForwardCorrelation(window, margins, y.extents)
        .AddToFilter(workers_, copy, y.gradient, weights.weight.gradient, sums);
    if (!x.gradient) return;
  }
  const Margins margins = OutputMargins(window, x.extents, y.extents);
  CopyIntoMargins(workers_, y.extents, y.gradient, margins, copy);
  for (const Correlation& phase :
       BackwardCorrelations(window, margins, x.extents)) {
    if (from_output) {
      phase.AddToFilter(workers_, copy, x.values, weights.weight.gradient,
                        sums);
    }
    if (x.gradient) {
      phase.Apply(workers_, copy, weights.weight.values, x.gradient,
                  {.result = true});
    }
  }
}

}  // namespace shapeline::nn::internal::cpu
