#pragma once

#include <driver_types.h>

#include <cstdint>

#include "shapeline/gpu/internal/kernels/ctc.h"
#include "shapeline/gpu/internal/kernels/elementwise.h"
#include "shapeline/gpu/internal/kernels/embedding.h"
#include "shapeline/gpu/internal/kernels/moving.h"
#include "shapeline/gpu/internal/kernels/sums.h"
#include "shapeline/gpu/internal/kernels/vectors.h"

namespace shapeline::nn::internal::cuda {

// Queues kernel(0) to kernel(count - 1), in no order. Requires count > 0.
template <typename Kernel>
cudaError_t ForEach(cudaStream_t stream, int64_t count, const Kernel& kernel);

// For the one file that defines ForEach, so that only it needs nvcc.
#define SL_INSTANTIATE_KERNELS                       \
  SL_INSTANTIATE_KERNEL(Activate);                   \
  SL_INSTANTIATE_KERNEL(ActivateBackward);           \
  SL_INSTANTIATE_KERNEL(AdamUpdate);                 \
  SL_INSTANTIATE_KERNEL(AverageSteps);               \
  SL_INSTANTIATE_KERNEL(CopyPlaces);                 \
  SL_INSTANTIATE_KERNEL(Drop);                       \
  SL_INSTANTIATE_KERNEL(GatherById);                 \
  SL_INSTANTIATE_KERNEL(GatherFrames);               \
  SL_INSTANTIATE_KERNEL(JudgeGradient);              \
  SL_INSTANTIATE_KERNEL(LookUp);                     \
  SL_INSTANTIATE_KERNEL(Mask);                       \
  SL_INSTANTIATE_KERNEL(MoveGates);                  \
  SL_INSTANTIATE_KERNEL(MoveStates);                 \
  SL_INSTANTIATE_KERNEL(MultiplyEach);               \
  SL_INSTANTIATE_KERNEL(Normalize);                  \
  SL_INSTANTIATE_KERNEL(NormalizeBackward);          \
  SL_INSTANTIATE_KERNEL(SgdUpdate);                  \
  SL_INSTANTIATE_KERNEL(ShareAttention);             \
  SL_INSTANTIATE_KERNEL(ShufflePixels);              \
  SL_INSTANTIATE_KERNEL(SoftmaxPlaces);              \
  SL_INSTANTIATE_KERNEL(SpreadOverSteps);            \
  SL_INSTANTIATE_KERNEL(SumRows);                    \
  SL_INSTANTIATE_KERNEL(SumTerms<CrossEntropyTerm>); \
  SL_INSTANTIATE_KERNEL(SumTerms<CtcTerm>);          \
  SL_INSTANTIATE_KERNEL(SumTerms<DistanceTerm>);     \
  SL_INSTANTIATE_KERNEL(SumTerms<SquareTerm>);       \
  SL_INSTANTIATE_KERNEL(ThroughSoftmax);             \
  SL_INSTANTIATE_KERNEL(TurnFilter)

#define SL_INSTANTIATE_KERNEL(Kernel) \
  template cudaError_t ForEach(cudaStream_t, int64_t, const Kernel&)

}  // namespace shapeline::nn::internal::cuda
