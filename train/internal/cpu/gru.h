// Backend's RNN calls. Only the recurrent product is taken step by step; each
// of the others is one product over all the real steps of the batch.
#pragma once

#include "absl/types/span.h"
#include "shapeline/train/internal/cpu/workers.h"
#include "shapeline/train/internal/descriptors.h"

namespace shapeline::nn::internal::cpu {

Space GruSpace(const Recurrence& rnn);

void GruForward(Workers& workers, const Recurrence& rnn, ConstFloats x,
                absl::Span<const RnnWeights> weights, Floats y,
                Workspace space);

void GruBackward(Workers& workers, const Recurrence& rnn, Floats dx,
                 absl::Span<const RnnWeights> weights, ConstFloats dy,
                 Workspace space);

}  // namespace shapeline::nn::internal::cpu
