// Layers for Model::Apply. Their weights have PyTorch's names, layouts and
// initial distributions, but values are always [rows, steps, width].
//
// A layer's `name` prefixes its weights, as in "encoder.weight". By default it
// is the layer's kind and its place among those of that kind, counted from the
// inputs: "conv1d0", "gru0", "dense0", "dense1".
#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace shapeline::nn {
namespace internal {
class Layer;
}

// Immutable, and without weights: each Apply makes its own.
using LayerPtr = std::shared_ptr<const internal::Layer>;

// The zeros that a convolution sees around each row. With `span` for
// dilation * (kernel - 1) + 1, a row of N steps gives:
enum class Padding : uint8_t {
  kSame,    // ceil(N / stride), with (span - 1) / 2 zeros before the row.
  kValid,   // floor((N - span) / stride) + 1, or none if N < span.
  kCausal,  // ceil(N / stride), and no output sees a later step.
};

struct Conv1DOptions {
  int64_t filters = 0;
  int64_t kernel = 0;
  int64_t stride = 1;
  int64_t dilation = 1;
  Padding padding = Padding::kSame;
  std::string name = {};
};

// f32[rows, steps, width] -> f32[rows, new steps, filters], as torch.nn.Conv1d.
LayerPtr Conv1D(const Conv1DOptions& options);

struct GruOptions {
  int64_t units = 0;
  int64_t layers = 1;
  std::string name = {};
};

// f32[rows, steps, width] -> f32[rows, steps, units], as torch.nn.GRU. Each row
// starts from a state of zeros.
LayerPtr Gru(const GruOptions& options);

struct DenseOptions {
  int64_t units = 0;
  std::string name = {};
};

// f32[..., width] -> f32[..., units], as torch.nn.Linear.
LayerPtr Dense(const DenseOptions& options);

// f32[...] -> the same, with negative values set to zero.
LayerPtr ReLU();

// f32[rows, steps, width] -> f32[rows, width]: the mean over each row's true
// length, or zeros for a row of no steps.
LayerPtr MeanOverTime();

}  // namespace shapeline::nn
