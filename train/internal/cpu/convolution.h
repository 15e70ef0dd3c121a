// Backend's convolution calls, as one matrix product over the input patches of
// the real output steps.
#pragma once

#include "shapeline/train/internal/cpu/workers.h"
#include "shapeline/train/internal/descriptors.h"

namespace shapeline::nn::internal::cpu {

Space ConvolutionSpace(const Convolution& convolution);

void ConvolutionForward(Workers& workers, const Convolution& convolution,
                        ConstFloats x, ConstFloats filter, Floats y,
                        Workspace space);

void ConvolutionBackward(Workers& workers, const Convolution& convolution,
                         Variable x, Variable filter, ConstFloats dy,
                         Workspace space);

}  // namespace shapeline::nn::internal::cpu
