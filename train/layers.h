// Layers for Model::Apply. Their weights have PyTorch's names, layouts and
// initial distributions, but channels always come last: a value is
// [rows, width], [rows, steps, width] or [rows, height, width, channels].
//
// A layer's `name` prefixes its weights, as in "encoder.weight". By default it
// is the layer's kind and its index among those of that kind, on a walk from
// the inputs to the losses: "conv1d0", "gru0", "dense0", "dense1".
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "shapeline/pipeline/shape.h"

namespace shapeline::nn {
namespace internal {
class Layer;
}

// Immutable, and without weights: each Apply makes its own, unless
// Model::ShareWeights says otherwise. custom_layer.h has layers of your own.
using LayerPtr = std::shared_ptr<const internal::Layer>;

struct EmbeddingOptions {
  int64_t units = 0;
  // The table's rows; 0 for the end of the ids' range.
  int64_t size = 0;
  std::string name = {};
};

// Integer ids [...] -> f32[..., units], as torch.nn.Embedding.
LayerPtr Embedding(const EmbeddingOptions& options);

struct DenseOptions {
  int64_t units = 0;
  std::string name = {};
};

// f32[..., width] -> f32[..., units], as torch.nn.Linear.
LayerPtr Dense(const DenseOptions& options);

// The zeros that a convolution sees around each row. With `span` for
// dilation * (kernel - 1) + 1, an axis of length N gives:
enum class Padding : uint8_t {
  kSame,    // ceil(N / stride), with (span - 1) / 2 zeros before the row.
  kValid,   // floor((N - span) / stride) + 1, or none if N < span.
  kCausal,  // ceil(N / stride), and no output sees a later step. Conv1D only.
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

// A number for each of an image's two axes: `3`, or `{3, 5}`.
struct Size2D {
  Size2D(int64_t both)  // NOLINT(google-explicit-constructor)
      : height(both), width(both) {}
  Size2D(int64_t first, int64_t second) : height(first), width(second) {}

  int64_t height;
  int64_t width;
};

struct Conv2DOptions {
  int64_t filters = 0;
  Size2D kernel = 0;
  Size2D stride = 1;
  Size2D dilation = 1;
  Padding padding = Padding::kSame;
  std::string name = {};
};

// f32[rows, height, width, channels] -> f32[rows, new height, new width,
// filters], as torch.nn.Conv2d.
LayerPtr Conv2D(const Conv2DOptions& options);

struct MaxPoolOptions {
  Size2D window = 2;
  // 0 for the window's.
  Size2D stride = 0;
};

// The largest value in each whole window of a sequence or an image, as
// torch.nn.MaxPool1d or MaxPool2d. Lengths follow Padding::kValid.
LayerPtr MaxPool(const MaxPoolOptions& options = {});

struct PixelShuffleOptions {
  int64_t scale = 0;
};

// f32[rows, height, width, channels * scale^2] -> f32[rows, height * scale,
// width * scale, channels], as torch.nn.PixelShuffle.
LayerPtr PixelShuffle(const PixelShuffleOptions& options);

struct GruOptions {
  int64_t units = 0;
  int64_t layers = 1;
  // Also run from each row's true end to its start, for twice the width.
  bool bidirectional = false;
  // The fraction of values that training drops between layers.
  double dropout = 0;
  // Start each row from the state in which it ended the last batch, unless
  // Batch::resets says otherwise. It needs Dataset::Lanes. Gradients stop at
  // the batch's start.
  bool stateful = false;
  std::string name = {};
};

// f32[rows, steps, width] -> f32[rows, steps, units], as torch.nn.GRU. A second
// input gives the state to start from, in the form that LastState describes.
LayerPtr Gru(const GruOptions& options);

struct LstmOptions {
  // These five are as in GruOptions.
  int64_t units = 0;
  int64_t layers = 1;
  bool bidirectional = false;
  double dropout = 0;
  bool stateful = false;
  // Project the output, which is also fed back, to this width below `units`.
  int64_t projection = 0;
  // The group LSTM (Kuchaiev and Ginsburg, 2017): input, output and units are
  // cut into this many parts, and each part's gates see only their own. Only
  // the projection mixes them. The gates' matrices keep just those blocks, as
  // [4 * units, width / groups].
  int64_t groups = 1;
  std::string name = {};
};

// f32[rows, steps, width] -> f32[rows, steps, units or projection], as
// torch.nn.LSTM. A second input gives the state to start from.
LayerPtr Lstm(const LstmOptions& options);

// The output of a Gru or an Lstm -> f32[rows, state width]: its state at each
// row's true end, which for the reverse direction is the row's start. For each
// layer in turn and each of its directions, that is the output (PyTorch's h_n)
// and then an LSTM's cells (c_n). A row of no steps ends as it began.
LayerPtr LastState();

struct AttentionOptions {
  // Equal parts of the widths, which attend separately.
  int64_t heads = 1;
  // Let query i see no key after key i.
  bool causal = false;
};

// {query f32[rows, steps, width], key f32[rows, keys, width], value
// f32[rows, keys, other width]} -> f32[rows, steps, other width], as
// torch.nn.functional.scaled_dot_product_attention over each row's true keys.
// It has no weights. A row of no keys gives zeros.
LayerPtr Attention(const AttentionOptions& options = {});

struct LayerNormOptions {
  double epsilon = 1e-5;
  std::string name = {};
};

// Over the last axis, as torch.nn.LayerNorm.
LayerPtr LayerNorm(const LayerNormOptions& options = {});

struct DropoutOptions {
  double rate = 0.5;
};

// In training, zeroes that fraction of the values and scales up the rest. Which
// ones follows from the trainer's seed, the step, the layer and the position.
LayerPtr Dropout(const DropoutOptions& options = {});

struct LeakyReLUOptions {
  double slope = 0.01;
};

// f32[...] -> the same shape, as in torch.nn.
LayerPtr ReLU();
LayerPtr LeakyReLU(const LeakyReLUOptions& options = {});
LayerPtr Sigmoid();
LayerPtr Tanh();
LayerPtr GELU();
LayerPtr Softmax();  // Over the last axis.

// These take values of one rank and equal true lengths, and never broadcast.
LayerPtr Add();       // Two or more, of one width.
LayerPtr Multiply();  // Two, of one width.
LayerPtr Concat();    // Two or more, along the last axis.

struct ReshapeOptions {
  // How many axes after the rows stay as they are, with their lengths.
  int keep = 0;
  // What the others become; by default one axis. They must be fixed.
  Shape shape = {};
};

// The same values under other axes. With {.keep = 1}, f32[rows, steps, 8, 32]
// gives f32[rows, steps, 256], and f32[rows, steps] gives f32[rows, steps, 1].
LayerPtr Reshape(const ReshapeOptions& options = {});

// f32[rows, steps, width] -> f32[rows, width]: the mean over each row's true
// length, or zeros for a row of no steps.
LayerPtr MeanOverTime();

// {vector f32[rows, width], any sequence [rows, steps, ...]} -> f32[rows,
// steps, width]: the vector at each of the sequence's true steps.
LayerPtr RepeatOverTime();

}  // namespace shapeline::nn
