#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "shapeline/train/internal/backend/descriptors.h"
#include "shapeline/train/internal/backend/device_ptr.h"

namespace shapeline::nn::internal {

// What cuDNN asks of its weight space, and more than any vector unit does.
inline constexpr int64_t kAlignmentBytes = 256;
inline constexpr int64_t kFloatBytes = sizeof(float);

constexpr int64_t CeilDivide(int64_t a, int64_t b) { return (a + b - 1) / b; }

// The least count of floats that holds `count` and keeps the alignment.
constexpr int64_t Aligned(int64_t count) {
  constexpr int64_t kUnit = kAlignmentBytes / kFloatBytes;
  return CeilDivide(count, kUnit) * kUnit;
}

// Owned device memory, which must go before its back end does.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Floats data, int64_t size, std::function<void(float*)> free)
      : data_(data.address(), std::move(free)), size_(size) {}

  Floats data() const { return Floats(data_.get()); }
  int64_t size() const { return data_ ? size_ : 0; }

 private:
  std::unique_ptr<float, std::function<void(float*)>> data_;
  int64_t size_ = 0;
};

class AsyncUploader;
class Ranks;

// Sums device memory over ranks without passing through the host. The ranks
// call it together.
class DeviceAllReduce {
 public:
  virtual ~DeviceAllReduce() = default;

  // Takes its turn among the back end's calls.
  virtual absl::Status Start(Floats values, int64_t count) = 0;
  // Waits for those calls, unless any rank fails meanwhile.
  virtual absl::Status Finish() = 0;
};

// The arithmetic that layers, losses and optimizers are written against.
//
// Calls take effect in order but may run later, so only Download waits, and it
// reports the first failure of any call before it. Forward calls overwrite
// their output `y`, padding included. Backward calls add to the gradients that
// are not null, and may overwrite that of `y`. Operands that must have equal
// true lengths may still be padded differently. Any extent and any length may
// be 0. Equal calls give equal bits.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string name() const = 0;

  // The longest row that the back end is sure to take.
  virtual int64_t max_steps() const {
    return std::numeric_limits<int64_t>::max();
  }

  // Whether its memory is not the host's. Only then does it make uploaders.
  virtual bool has_device_memory() const { return false; }
  virtual std::unique_ptr<AsyncUploader> MakeUploader();

  // Runs tasks on the host, now, with any threads that the back end has there.
  virtual void ForEachOnHost(int64_t tasks,
                             absl::FunctionRef<void(int64_t task)> body) {
    for (int64_t task = 0; task < tasks; ++task) body(task);
  }

  // The ranks call it together. Null if an all-reduce must pass through the
  // host.
  virtual absl::StatusOr<std::unique_ptr<DeviceAllReduce>> MakeAllReduce(
      Ranks& /*ranks*/) {
    return nullptr;
  }

  // Aligned(count) floats of unspecified value.
  absl::StatusOr<Buffer> Allocate(int64_t count);
  // The most that its buffers have held at once.
  int64_t peak_bytes() const { return peak_bytes_; }
  int64_t held_bytes() const { return held_bytes_; }

  // `from` may be reused as soon as this returns.
  virtual void Upload(absl::Span<const std::byte> from,
                      DevicePtr<std::byte> to) = 0;
  template <typename Number>
  void UploadAll(const std::vector<Number>& from, Floats to) {
    Upload({reinterpret_cast<const std::byte*>(from.data()),
            from.size() * sizeof(Number)},
           to.As<std::byte>());
  }
  virtual absl::Status Download(ConstFloats from, absl::Span<float> to) = 0;
  virtual void Zero(Floats x, int64_t count) = 0;
  virtual void ZeroPadding(const Extents& extents, Floats x) = 0;
  // Unless it adds, it also zeroes the padding of `to`.
  virtual void Copy(const ChannelCopy& transfer, ConstFloats from,
                    Floats to) = 0;

  // `ids` holds int32_t, each a row of the table.
  virtual void EmbeddingForward(const Operand& ids, Variable table,
                                const Operand& y) = 0;
  virtual WorkspaceSize EmbeddingWorkspace(const Extents& /*ids*/) {
    return {};
  }
  virtual void EmbeddingBackward(const Operand& ids, Variable table,
                                 const Operand& y, Workspace space) = 0;

  // The weight is [y's width, x's width].
  virtual void LinearForward(const Operand& x, const WeightAndBias& weights,
                             const Operand& y) = 0;
  virtual void LinearBackward(const Operand& x, const WeightAndBias& weights,
                              const Operand& y) = 0;

  // A cross-correlation, and a bias.
  virtual WorkspaceSize ConvolutionWorkspace(const Window& window,
                                             const Extents& x,
                                             const Extents& y) = 0;
  virtual void ConvolutionForward(const Window& window, const Operand& x,
                                  const WeightAndBias& weights,
                                  const Operand& y, Workspace space) = 0;
  virtual void ConvolutionBackward(const Window& window, const Operand& x,
                                   const WeightAndBias& weights,
                                   const Operand& y, Workspace space) = 0;

  // Windows lie within the true lengths. Of equal values the first is taken.
  virtual WorkspaceSize MaxPoolWorkspace(const Extents& /*x*/) { return {}; }
  virtual void MaxPoolForward(const Window& window, const Operand& x,
                              const Operand& y) = 0;
  virtual void MaxPoolBackward(const Window& window, const Operand& x,
                               const Operand& y) = 0;

  virtual void PixelShuffleForward(int64_t scale, const Operand& x,
                                   const Operand& y) = 0;
  virtual void PixelShuffleBackward(int64_t scale, const Operand& x,
                                    const Operand& y) = 0;

  // `weights` go by layer and then by direction.
  virtual WorkspaceSize RnnWorkspace(const RnnConfig& rnn,
                                     const Extents& x) = 0;
  virtual void RnnForward(const RnnConfig& rnn, const Operand& x,
                          absl::Span<const RnnWeights> weights, RnnState state,
                          const Operand& y, Workspace space) = 0;
  virtual void RnnBackward(const RnnConfig& rnn, const Operand& x,
                           absl::Span<const RnnWeights> weights, RnnState state,
                           const Operand& y, Workspace space) = 0;

  virtual WorkspaceSize AttentionWorkspace(const AttentionArgs& attention) = 0;
  virtual void AttentionForward(const AttentionArgs& attention,
                                const Operand& y, Workspace space) = 0;
  virtual void AttentionBackward(const AttentionArgs& attention,
                                 const Operand& y, Workspace space) = 0;

  virtual void LayerNormForward(float epsilon, const Operand& x,
                                const WeightAndBias& weights,
                                const Operand& y) = 0;
  virtual void LayerNormBackward(float epsilon, const Operand& x,
                                 const WeightAndBias& weights,
                                 const Operand& y) = 0;

  virtual void ActivationForward(Activation activation, const Operand& x,
                                 const Operand& y) = 0;
  virtual void ActivationBackward(Activation activation, const Operand& x,
                                  const Operand& y) = 0;

  // Zeroes and scales the real positions of `x` where they lie.
  virtual void Dropout(const DropoutMask& mask, const Extents& extents,
                       Floats x) = 0;

  virtual void MultiplyForward(const Operand& a, const Operand& b,
                               const Operand& y) = 0;
  virtual void MultiplyBackward(const Operand& a, const Operand& b,
                                const Operand& y) = 0;

  virtual void MeanOverTimeForward(const Operand& x, const Operand& y) = 0;
  virtual void MeanOverTimeBackward(const Operand& x, const Operand& y) = 0;

  // Every real step of a row of `y` is that row's vector of `x`.
  virtual void RepeatOverTimeForward(const Operand& x, const Operand& y) = 0;
  virtual void RepeatOverTimeBackward(const Operand& x, const Operand& y) = 0;

  // The metric counts the positions whose largest logit is the right one. The
  // target holds int32_t, or else probabilities.
  virtual void CrossEntropy(const Operand& logits, const Operand& target,
                            const CrossEntropyFormula& formula,
                            LossResults results) = 0;

  // The metric counts the logits that are positive just if the target is over
  // one half. The target holds int32_t, or else probabilities.
  virtual void BinaryCrossEntropy(const Operand& logits, const Operand& target,
                                  const BinaryCrossEntropyFormula& formula,
                                  LossResults results) = 0;

  // The metrics are the squared and the absolute errors, and the loss is one of
  // the two.
  virtual void Distance(const Operand& output, const Operand& target,
                        bool squared, LossResults results) = 0;

  // A row's loss is divided by its count of labels, or by 1 if it has none. The
  // labels fit their frames, and none is the blank.
  virtual WorkspaceSize CtcWorkspace(const Extents& logits,
                                     const Extents& labels) = 0;
  virtual void Ctc(const Operand& logits, const Operand& labels, int32_t blank,
                   LossResults results, Workspace space) = 0;

  // Sets result[0] to the Euclidean norm.
  virtual void Norm(int64_t count, ConstFloats x, Floats result) = 0;
  virtual void GradientScale(const Clipping& clipping, Floats result) = 0;

  virtual void Adam(const AdamStep& step, int64_t count, Variable weights,
                    Floats mean, Floats square) = 0;
  // `velocity` is null if there is no momentum.
  virtual void Sgd(const SgdStep& step, int64_t count, Variable weights,
                   Floats velocity) = 0;

 protected:
  // `bytes` is a positive multiple of kAlignmentBytes.
  virtual absl::StatusOr<Floats> Acquire(int64_t bytes) = 0;
  virtual void Release(Floats memory) = 0;

 private:
  int64_t held_bytes_ = 0;
  int64_t peak_bytes_ = 0;
};

}  // namespace shapeline::nn::internal
