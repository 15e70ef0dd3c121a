#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "shapeline/train/internal/backend/backend.h"
#include "shapeline/train/internal/backend/cpu/workers.h"

namespace shapeline::nn::internal::cpu {

// Each family of calls has a source file of its own in this folder.
class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(int threads) : workers_(threads) {}

  std::string name() const override { return "cpu"; }

  void ForEachOnHost(int64_t tasks,
                     absl::FunctionRef<void(int64_t task)> body) override {
    workers_.ForEach(tasks, body);
  }

  void Upload(absl::Span<const std::byte> from,
              DevicePtr<std::byte> to) override;
  absl::Status Download(ConstFloats from, absl::Span<float> to) override;
  void Zero(Floats x, int64_t count) override;
  void ZeroPadding(const Extents& extents, Floats x) override;
  void Copy(const ChannelCopy& transfer, ConstFloats from, Floats to) override;
  void EmbeddingForward(const Operand& ids, Variable table,
                        const Operand& y) override;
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
  // Adds the sum of the positions of y's gradient to that of the bias.
  void BiasBackward(const Operand& y, Variable bias);

  Workers workers_;
};

// `threads` is as in CpuOptions.
absl::StatusOr<std::shared_ptr<Backend>> MakeCpuBackend(int threads);

}  // namespace shapeline::nn::internal::cpu
