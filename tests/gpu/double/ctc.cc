// cuDNN's CTC loss, by Graves's forward and backward sums. They are in plain
// float32, so that the tests leave room for a GPU's rounding.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "tests/gpu/double/handles.h"

namespace shapeline::gpu_double {
namespace {

using Table = std::vector<std::vector<float>>;

constexpr float kImpossible = -1e30F;

float LogAdd(float a, float b) {
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

// The log-probability of being in each state at each frame, its class included.
Table SumsFromStart(const Table& frames, const std::vector<int>& states) {
  Table sums(frames.size(), std::vector<float>(states.size(), kImpossible));
  for (size_t t = 0; t < frames.size(); ++t) {
    for (size_t s = 0; s < states.size(); ++s) {
      float sum = t > 0 ? sums[t - 1][s] : s < 2 ? 0 : kImpossible;
      if (t > 0 && s > 0) sum = LogAdd(sum, sums[t - 1][s - 1]);
      if (t > 0 && s > 1 && states[s] != states[s - 2])
        sum = LogAdd(sum, sums[t - 1][s - 2]);
      sums[t][s] = sum + frames[t][states[s]];
    }
  }
  return sums;
}

// Gives the cost, and turns a row's logits into their gradient.
float Align(Table& frames, const std::vector<int>& labels) {
  for (std::vector<float>& frame : frames) {
    const float total =
        std::accumulate(frame.begin(), frame.end(), kImpossible, LogAdd);
    for (float& logit : frame) logit -= total;
  }
  std::vector<int> states = {0};
  for (const int label : labels) states.insert(states.end(), {label, 0});
  const Table before = SumsFromStart(frames, states);
  const Table after = SumsFromStart({frames.rbegin(), frames.rend()},
                                    {states.rbegin(), states.rend()});
  const float all = LogAdd(before.back().end()[-1], before.back().end()[-2]);
  for (size_t t = 0; t < frames.size(); ++t) {
    const std::vector<float> frame = frames[t];
    for (float& each : frames[t]) each = std::exp(each);
    for (size_t s = 0; s < states.size(); ++s) {
      frames[t][states[s]] -= std::exp(
          before[t][s] + after[frames.size() - 1 - t][states.size() - 1 - s] -
          frame[states[s]] - all);
    }
  }
  return -all;
}

struct CtcBatch {
  CtcBatch(cudnnTensorDescriptor_t logits, const int* all_labels,
           const int* counts, const int* frame_counts,
           cudnnCTCLossAlgo_t algorithm, cudnnCTCLossDescriptor_t ctc)
      : shape(logits, 3),
        lengths(frame_counts, frame_counts + shape.extents[1]) {
    cudnnDataType_t type = {};
    cudnnLossNormalizationMode_t normalization = {};
    cudnnCTCGradMode_t mode = {};
    int most = 0;
    REAL(cudnnGetCTCLossDescriptor_v9, ctc, &type, &normalization, &mode,
         &most);
    Require(normalization == CUDNN_LOSS_NORMALIZATION_SOFTMAX &&
                algorithm == CUDNN_CTC_LOSS_ALGO_DETERMINISTIC,
            "CTC is not on raw logits, or is random");
    for (size_t row = 0; row < lengths.size(); ++row) {
      Require(counts[row] >= 1 && counts[row] <= std::min(most, 255),
              "a row needs 1 to 255 labels");
      Require(lengths[row] >= 1 && lengths[row] <= shape.extents[0],
              "a row's frames are out of range");
      labels.emplace_back(all_labels, all_labels + counts[row]);
      all_labels += counts[row];
      work_bytes += UnevenBytes(int64_t{lengths[row]} * (2 * counts[row] + 1),
                                counts[row]);
    }
  }

  void RequireFeasible() const {
    for (size_t row = 0; row < lengths.size(); ++row) {
      int needed = 0;
      for (int last = 0; const int label : labels[row]) {
        Require(label >= 1 && label < shape.extents[2],
                "a label is the blank, or out of range");
        needed += std::exchange(last, label) == label ? 2 : 1;
      }
      Require(needed <= lengths[row], "the labels do not fit their frames");
    }
  }

  void Run(const float* logits, float* costs, float* gradient) const {
    for (int64_t row = 0; row < std::ssize(lengths); ++row) {
      const auto at = [&](int64_t frame) {
        return frame * shape.strides[0] + row * shape.strides[1];
      };
      Table frames(lengths[row]);
      for (int t = 0; t < lengths[row]; ++t)
        frames[t].assign(logits + at(t), logits + at(t) + shape.extents[2]);
      const float cost = Align(frames, labels[row]);
      costs[row] = std::isfinite(cost) ? static_cast<float>(cost) : 0;
      for (int t = 0; t < lengths[row]; ++t)
        std::ranges::copy(frames[t], gradient + at(t));
    }
  }

  DenseTensor shape;
  std::vector<int> lengths;
  std::vector<std::vector<int>> labels;
  size_t work_bytes = 0;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): cuDNN's names.
extern "C" {

cudnnStatus_t cudnnGetCTCLossWorkspaceSize(
    cudnnHandle_t handle, cudnnTensorDescriptor_t logits,
    cudnnTensorDescriptor_t /*gradient*/, const int* labels, const int* counts,
    const int* frames, cudnnCTCLossAlgo_t algorithm,
    cudnnCTCLossDescriptor_t ctc, size_t* bytes) {
  return CudnnCall(handle, [&](Machine& /*machine*/, cudaStream_t /*stream*/) {
    *bytes =
        CtcBatch(logits, labels, counts, frames, algorithm, ctc).work_bytes;
  });
}

cudnnStatus_t cudnnCTCLoss(cudnnHandle_t handle,
                           cudnnTensorDescriptor_t logits_shape,
                           const void* logits, const int* labels,
                           const int* counts, const int* frames, void* costs,
                           cudnnTensorDescriptor_t gradient_shape,
                           void* gradient, cudnnCTCLossAlgo_t algorithm,
                           cudnnCTCLossDescriptor_t ctc, void* work,
                           size_t work_bytes) {
  return CudnnCall(handle, [&](Machine& machine, cudaStream_t stream) {
    const CtcBatch batch(logits_shape, labels, counts, frames, algorithm, ctc);
    batch.RequireFeasible();
    Require(DenseTensor(gradient_shape, 3).strides == batch.shape.strides,
            "the gradient has other extents");
    const Region space =
        RequireSpace(work, work_bytes, batch.work_bytes, "the workspace");
    const Region written = {gradient, batch.shape.bytes()};
    machine.RequireMemory(
        {written, {costs, sizeof(float) * batch.lengths.size()}, space},
        {{logits, written.bytes}});
    ++machine.ctc_calls;
    machine.Enqueue(stream, [=] {
      Poison(space);
      Poison(written);
      batch.Run(static_cast<const float*>(logits), static_cast<float*>(costs),
                static_cast<float*>(gradient));
    });
  });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace shapeline::gpu_double
