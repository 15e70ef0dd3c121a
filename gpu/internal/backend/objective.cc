// The pointwise losses, and the updates that lower them.
#include "shapeline/gpu/internal/backend/cuda_backend.h"

namespace shapeline::nn::internal::cuda {

void CudaBackend::CrossEntropy(const Operand& logits, const Operand& target,
                               const CrossEntropyFormula& formula,
                               LossResults results) {
  const bool ids = formula.target_is_ids;
  queue_->Sum(
      PositionCount(logits.extents),
      CrossEntropyTerm{
          queue_->PositionsOf(logits.extents), logits.values, logits.gradient,
          GridOf(target.extents), ids ? target.values.As<int32_t>() : Ints(),
          ids ? In() : target.values, results.scale, results.mask, formula},
      results.sums);
}

void CudaBackend::BinaryCrossEntropy(const Operand& logits,
                                     const Operand& target,
                                     const BinaryCrossEntropyFormula& formula,
                                     LossResults results) {
  const bool ids = formula.target_is_ids;
  queue_->Sum(
      logits.extents.elements(),
      BinaryEntropyTerm{queue_->PositionsOf(logits.extents), logits.values,
                        logits.gradient, GridOf(target.extents),
                        ids ? target.values.As<int32_t>() : Ints(),
                        ids ? In() : target.values, results.scale, results.mask,
                        formula.positive_weight},
      results.sums);
}

void CudaBackend::Distance(const Operand& output, const Operand& target,
                           bool squared, LossResults results) {
  queue_->Sum(output.extents.elements(),
              DistanceTerm{queue_->PositionsOf(output.extents), output.values,
                           output.gradient, GridOf(target.extents),
                           target.values, squared, results.scale, results.mask},
              results.sums);
}

void CudaBackend::Norm(int64_t count, ConstFloats x, Floats result) {
  queue_->Sum(count, SquareTerm{x}, result, SumRows::Result::kRoot);
}

void CudaBackend::GradientScale(const Clipping& clipping, Floats result) {
  queue_->Launch(1, ComputeGradientScale{clipping, result});
}

void CudaBackend::Adam(const AdamStep& step, int64_t count, Variable weights,
                       Floats mean, Floats square) {
  queue_->Launch(
      count, AdamUpdate{step, weights.gradient, mean, square, weights.values});
}

void CudaBackend::Sgd(const SgdStep& step, int64_t count, Variable weights,
                      Floats velocity) {
  queue_->Launch(count,
                 SgdUpdate{step, weights.gradient, velocity, weights.values});
}

}  // namespace shapeline::nn::internal::cuda
