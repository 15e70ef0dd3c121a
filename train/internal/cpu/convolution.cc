#include "shapeline/train/internal/cpu/convolution.h"

#include <algorithm>
#include <numeric>
#include <vector>

namespace shapeline::nn::internal::cpu {
namespace {

int64_t PatchSize(const Convolution& convolution) {
  return convolution.in.width * convolution.kernel;
}

// Calls `body(row, first)` for each row, where `first` counts the real output
// steps of the rows before it.
template <typename Body>
void ForEachRow(Workers& workers, const Extents& out, const Body& body) {
  std::vector<int64_t> firsts(out.rows);
  std::exclusive_scan(out.lengths.begin(), out.lengths.end(), firsts.begin(),
                      int64_t{0});
  workers.ForEach(out.rows, [&](int64_t row) { body(row, firsts[row]); });
}

// Calls `visit(in_x, in_patches)` with both offsets of each number that one
// row's patches take from the input. A patch is [width, kernel], as a filter
// is.
template <typename Visit>
void ForEachTap(const Convolution& convolution, int64_t row, int64_t first,
                const Visit& visit) {
  const auto& [in, out, kernel, stride, dilation, zeros_before] = convolution;
  for (int64_t step = 0; step < out.lengths[row]; ++step) {
    for (int64_t tap = 0; tap < kernel; ++tap) {
      const int64_t source = step * stride + tap * dilation - zeros_before;
      if (source < 0 || source >= in.lengths[row]) continue;
      const int64_t in_x = (row * in.steps + source) * in.width;
      const int64_t in_patches = (first + step) * in.width * kernel + tap;
      for (int64_t channel = 0; channel < in.width; ++channel) {
        visit(in_x + channel, in_patches + channel * kernel);
      }
    }
  }
}

}  // namespace

// The reserve holds the patches, and the scratch the output without padding.
Space ConvolutionSpace(const Convolution& convolution) {
  const int64_t steps = convolution.out.real_steps();
  return {.scratch = steps * convolution.out.width,
          .reserve = steps * PatchSize(convolution)};
}

void ConvolutionForward(Workers& workers, const Convolution& convolution,
                        ConstFloats x, ConstFloats filter, Floats y,
                        Workspace space) {
  const Extents& out = convolution.out;
  const int64_t patch = PatchSize(convolution);
  float* const patches = space.reserve.address();
  float* const packed = space.scratch.address();

  ForEachRow(workers, out, [&](int64_t row, int64_t first) {
    std::fill_n(patches + first * patch, out.lengths[row] * patch, 0.0F);
    ForEachTap(convolution, row, first, [&](int64_t in_x, int64_t in_patches) {
      patches[in_patches] = x.address()[in_x];
    });
  });
  workers.MatMul({.rows = out.real_steps(),
                  .columns = out.width,
                  .depth = patch,
                  .transpose_b = true},
                 patches, filter.address(), packed);
  ForEachRow(workers, out, [&](int64_t row, int64_t first) {
    float* const begin = y.address() + row * out.steps * out.width;
    float* const padding = std::copy_n(packed + first * out.width,
                                       out.lengths[row] * out.width, begin);
    std::fill(padding, begin + out.steps * out.width, 0.0F);
  });
}

void ConvolutionBackward(Workers& workers, const Convolution& convolution,
                         Variable x, Variable filter, ConstFloats dy,
                         Workspace space) {
  const Extents& out = convolution.out;
  const int64_t patch = PatchSize(convolution);
  float* const patches = space.reserve.address();
  float* const packed = space.scratch.address();

  ForEachRow(workers, out, [&](int64_t row, int64_t first) {
    std::copy_n(dy.address() + row * out.steps * out.width,
                out.lengths[row] * out.width, packed + first * out.width);
  });
  workers.MatMul({.rows = out.width,
                  .columns = patch,
                  .depth = out.real_steps(),
                  .transpose_a = true,
                  .add = true},
                 packed, patches, filter.gradient.address());
  if (!x.gradient) return;

  workers.MatMul(
      {.rows = out.real_steps(), .columns = patch, .depth = out.width}, packed,
      filter.values.address(), patches);
  ForEachRow(workers, out, [&](int64_t row, int64_t first) {
    ForEachTap(convolution, row, first, [&](int64_t in_x, int64_t in_patches) {
      x.gradient.address()[in_x] += patches[in_patches];
    });
  });
}

}  // namespace shapeline::nn::internal::cpu
