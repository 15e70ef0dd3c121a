#pragma once

#include <driver_types.h>

#include <cstdint>

#include "shapeline/gpu/internal/kernels/ctc.h"
#include "shapeline/gpu/internal/kernels/elementwise.h"
#include "shapeline/gpu/internal/kernels/embedding.h"
#include "shapeline/gpu/internal/kernels/layout.h"
#include "shapeline/gpu/internal/kernels/normalization.h"
#include "shapeline/gpu/internal/kernels/reductions.h"

namespace shapeline::nn::internal::cuda {

// Queues kernel(0) to kernel(count - 1), in no order. Requires count > 0.
template <typename Kernel>
cudaError_t ForEach(cudaStream_t stream, int64_t count, const Kernel& kernel);

// For the one file that defines ForEach, so that only it needs nvcc.
#define SL_INSTANTIATE_KERNELS                        \
  SL_INSTANTIATE_KERNEL(Activate);                    \
  SL_INSTANTIATE_KERNEL(ActivateBackward);            \
  SL_INSTANTIATE_KERNEL(AdamUpdate);                  \
  SL_INSTANTIATE_KERNEL(AverageSteps);                \
  SL_INSTANTIATE_KERNEL(CopyPositions);               \
  SL_INSTANTIATE_KERNEL(Drop);                        \
  SL_INSTANTIATE_KERNEL(GatherById);                  \
  SL_INSTANTIATE_KERNEL(GatherFrames);                \
  SL_INSTANTIATE_KERNEL(ComputeGradientScale);        \
  SL_INSTANTIATE_KERNEL(LookUp);                      \
  SL_INSTANTIATE_KERNEL(Mask);                        \
  SL_INSTANTIATE_KERNEL(CopyGateWeights);             \
  SL_INSTANTIATE_KERNEL(CopyStates);                  \
  SL_INSTANTIATE_KERNEL(MultiplyEach);                \
  SL_INSTANTIATE_KERNEL(Normalize);                   \
  SL_INSTANTIATE_KERNEL(NormalizeBackward);           \
  SL_INSTANTIATE_KERNEL(RepeatSteps);                 \
  SL_INSTANTIATE_KERNEL(RepeatStepsBackward);         \
  SL_INSTANTIATE_KERNEL(SgdUpdate);                   \
  SL_INSTANTIATE_KERNEL(AttentionSoftmax);            \
  SL_INSTANTIATE_KERNEL(ShufflePixels);               \
  SL_INSTANTIATE_KERNEL(SoftmaxPositions);            \
  SL_INSTANTIATE_KERNEL(AverageStepsBackward);        \
  SL_INSTANTIATE_KERNEL(SumRows);                     \
  SL_INSTANTIATE_KERNEL(SumTerms<CrossEntropyTerm>);  \
  SL_INSTANTIATE_KERNEL(SumTerms<BinaryEntropyTerm>); \
  SL_INSTANTIATE_KERNEL(SumTerms<CtcTerm>);           \
  SL_INSTANTIATE_KERNEL(SumTerms<DistanceTerm>);      \
  SL_INSTANTIATE_KERNEL(SumTerms<SquareTerm>);        \
  SL_INSTANTIATE_KERNEL(SoftmaxBackward);             \
  SL_INSTANTIATE_KERNEL(TransposeFilter)

#define SL_INSTANTIATE_KERNEL(Kernel) \
  template cudaError_t ForEach(cudaStream_t, int64_t, const Kernel&)

}  // namespace shapeline::nn::internal::cuda
