#pragma once

#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "shapeline/gpu/internal/runtime/queue.h"
#include "shapeline/gpu/internal/runtime/recent_cache.h"
#include "shapeline/train/internal/backend/backend.h"

namespace shapeline::nn::internal::cuda {

struct ConvolutionPlan;
struct RnnPlan;

// Each family of calls has a source file of its own in this folder.
class CudaBackend final : public Backend {
 public:
  // Of each kind. Data of ever new shapes costs time, but no more memory.
  static constexpr size_t kMaxPlans = 4096;

  explicit CudaBackend(std::unique_ptr<Queue> queue)
      : queue_(std::move(queue)) {}

  std::string name() const override;
  // cuDNN's limit for an RNN.
  int64_t max_steps() const override { return 65535; }
  bool has_device_memory() const override { return true; }
  std::unique_ptr<AsyncUploader> MakeUploader() override;
  absl::StatusOr<std::unique_ptr<DeviceAllReduce>> MakeAllReduce(
      Ranks& ranks) override;

  void Upload(absl::Span<const std::byte> from,
              DevicePtr<std::byte> to) override;
  absl::Status Download(ConstFloats from, absl::Span<float> to) override;
  void Zero(Floats x, int64_t count) override;
  void ZeroPadding(const Extents& extents, Floats x) override;
  void Copy(const ChannelCopy& transfer, ConstFloats from, Floats to) override;
  void EmbeddingForward(const Operand& ids, Variable table,
                        const Operand& y) override;
  WorkspaceSize EmbeddingWorkspace(const Extents& ids) override;
  void EmbeddingBackward(const Operand& ids, Variable table, const Operand& y,
                         Workspace space) override;
  void LinearForward(const Operand& x, const WeightAndBias& weights,
                     const Operand& y) override;
  void LinearBackward(const Operand& x, const WeightAndBias& weights,
                      const Operand& y) override;
  WorkspaceSize ConvolutionWorkspace(const Window& window, const Extents& x,
                                     const Extents& y) override;
  void ConvolutionForward(const Window& window, const Operand& x,
                          const WeightAndBias& weights, const Operand& y,
                          Workspace space) override;
  void ConvolutionBackward(const Window& window, const Operand& x,
                           const WeightAndBias& weights, const Operand& y,
                           Workspace space) override;
  WorkspaceSize MaxPoolWorkspace(const Extents& x) override;
  void MaxPoolForward(const Window& window, const Operand& x,
                      const Operand& y) override;
  void MaxPoolBackward(const Window& window, const Operand& x,
                       const Operand& y) override;
  void PixelShuffleForward(int64_t scale, const Operand& x,
                           const Operand& y) override;
  void PixelShuffleBackward(int64_t scale, const Operand& x,
                            const Operand& y) override;
  WorkspaceSize RnnWorkspace(const RnnConfig& rnn, const Extents& x) override;
  void RnnForward(const RnnConfig& rnn, const Operand& x,
                  absl::Span<const RnnWeights> weights, RnnState state,
                  const Operand& y, Workspace space) override;
  void RnnBackward(const RnnConfig& rnn, const Operand& x,
                   absl::Span<const RnnWeights> weights, RnnState state,
                   const Operand& y, Workspace space) override;
  WorkspaceSize AttentionWorkspace(const AttentionArgs& attention) override;
  void AttentionForward(const AttentionArgs& attention, const Operand& y,
                        Workspace space) override;
  void AttentionBackward(const AttentionArgs& attention, const Operand& y,
                         Workspace space) override;
  void LayerNormForward(float epsilon, const Operand& x,
                        const WeightAndBias& weights,
                        const Operand& y) override;
  void LayerNormBackward(float epsilon, const Operand& x,
                         const WeightAndBias& weights,
                         const Operand& y) override;
  void ActivationForward(Activation activation, const Operand& x,
                         const Operand& y) override;
  void ActivationBackward(Activation activation, const Operand& x,
                          const Operand& y) override;
  void Dropout(const DropoutMask& mask, const Extents& extents,
               Floats x) override;
  void MultiplyForward(const Operand& a, const Operand& b,
                       const Operand& y) override;
  void MultiplyBackward(const Operand& a, const Operand& b,
                        const Operand& y) override;
  void MeanOverTimeForward(const Operand& x, const Operand& y) override;
  void MeanOverTimeBackward(const Operand& x, const Operand& y) override;
  void RepeatOverTimeForward(const Operand& x, const Operand& y) override;
  void RepeatOverTimeBackward(const Operand& x, const Operand& y) override;
  void CrossEntropy(const Operand& logits, const Operand& target,
                    const CrossEntropyFormula& formula,
                    LossResults results) override;
  void BinaryCrossEntropy(const Operand& logits, const Operand& target,
                          const BinaryCrossEntropyFormula& formula,
                          LossResults results) override;
  void Distance(const Operand& output, const Operand& target, bool squared,
                LossResults results) override;
  WorkspaceSize CtcWorkspace(const Extents& logits,
                             const Extents& labels) override;
  void Ctc(const Operand& logits, const Operand& labels, int32_t blank,
           LossResults results, Workspace space) override;
  void Norm(int64_t count, ConstFloats x, Floats result) override;
  void GradientScale(const Clipping& clipping, Floats result) override;
  void Adam(const AdamStep& step, int64_t count, Variable weights, Floats mean,
            Floats square) override;
  void Sgd(const SgdStep& step, int64_t count, Variable weights,
           Floats velocity) override;

 protected:
  absl::StatusOr<Floats> Acquire(int64_t bytes) override;
  void Release(Floats memory) override;

 private:
  void CtcOnCpu(const Operand& logits, const Operand& labels, int32_t blank,
                LossResults results, Floats scratch);

  const std::unique_ptr<Queue> queue_;
  RecentCache<ConvolutionPlan> convolutions_{kMaxPlans};
  RecentCache<RnnPlan> rnns_{kMaxPlans};
  std::shared_ptr<Backend> cpu_;  // Made for the first CTC row that needs it.
};

}  // namespace shapeline::nn::internal::cuda
