#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "shapeline/train/internal/descriptors.h"
#include "shapeline/train/internal/device_ptr.h"

namespace shapeline::nn::internal {

// What cuDNN asks of its weight space, and more than any vector unit does.
inline constexpr int64_t kAlignmentBytes = 256;

// The least count of floats that holds `count` and keeps the alignment.
constexpr int64_t Aligned(int64_t count) {
  constexpr int64_t kUnit = kAlignmentBytes / sizeof(float);
  return (count + kUnit - 1) / kUnit * kUnit;
}

// Owned device memory, which must go before its back end does.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Floats data, int64_t size, std::function<void(float*)> free)
      : data_(data.address(), std::move(free)), size_(size) {}

  Floats data() const { return Floats(data_.get()); }
  int64_t size() const { return size_; }

 private:
  std::unique_ptr<float, std::function<void(float*)>> data_;
  int64_t size_ = 0;
};

// The arithmetic that layers, losses and optimizers are written against.
//
// Calls take effect in order but may run later, so only Download waits, and it
// reports the first failure of any call before it. Forward calls overwrite
// their output, padding included; backward calls add to gradients. Any extent
// and any length may be 0. Equal calls give equal bits.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string name() const = 0;

  // Aligned floats of unspecified value.
  virtual absl::StatusOr<Buffer> Allocate(int64_t count) = 0;
  // `from` may be reused as soon as this returns.
  virtual void Upload(absl::Span<const std::byte> from,
                      DevicePtr<std::byte> to) = 0;
  virtual absl::Status Download(ConstFloats from, absl::Span<float> to) = 0;
  virtual void Zero(Floats x, int64_t count) = 0;
  virtual void ZeroPadding(const Extents& extents, Floats x) = 0;

  virtual void MatMul(const Product& product, ConstFloats a, ConstFloats b,
                      Floats c) = 0;

  virtual Space ConvolutionSpace(const Convolution& convolution) = 0;
  virtual void ConvolutionForward(const Convolution& convolution, ConstFloats x,
                                  ConstFloats filter, Floats y,
                                  Workspace space) = 0;
  virtual void ConvolutionBackward(const Convolution& convolution, Variable x,
                                   Variable filter, ConstFloats dy,
                                   Workspace space) = 0;

  virtual Space RnnSpace(const Recurrence& rnn) = 0;
  virtual void RnnForward(const Recurrence& rnn, ConstFloats x,
                          absl::Span<const RnnWeights> weights, Floats y,
                          Workspace space) = 0;
  virtual void RnnBackward(const Recurrence& rnn, Variable x,
                           absl::Span<const RnnWeights> weights, Variable y,
                           Workspace space) = 0;

  // Adds to every real step of `y`.
  virtual void AddBias(const Extents& extents, ConstFloats bias, Floats y) = 0;
  virtual void BiasBackward(const Extents& extents, ConstFloats dy,
                            Floats dbias) = 0;

  virtual void Relu(int64_t count, ConstFloats x, Floats y) = 0;
  virtual void ReluBackward(int64_t count, Variable y, Floats dx) = 0;

  // `y` is [in.rows, in.width].
  virtual void MeanOverTime(const Extents& in, ConstFloats x, Floats y) = 0;
  virtual void MeanOverTimeBackward(const Extents& in, ConstFloats dy,
                                    Floats dx) = 0;

  // Sets sums[0] to the sum of the real steps' losses and sums[1] to the number
  // whose largest logit is the right one. Adds `scale` times the first's
  // gradient, if that is wanted. `ids` is [rows, id_steps].
  virtual void CrossEntropy(const Extents& extents, Variable logits,
                            DevicePtr<const int32_t> ids, int64_t id_steps,
                            float scale, Floats sums) = 0;

  // Sets result[0] to the Euclidean norm.
  virtual void Norm(int64_t count, ConstFloats x, Floats result) = 0;

  virtual void Adam(const AdamStep& step, int64_t count, Variable weights,
                    Floats mean, Floats square) = 0;
};

}  // namespace shapeline::nn::internal
