#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/gpu/internal/runtime/descriptor.h"
#include "shapeline/gpu/internal/runtime/queue.h"

namespace shapeline::nn::internal::cuda {

using DropoutDescriptor = SL_DESCRIPTOR(Dropout);
using RnnDescriptor = SL_DESCRIPTOR(RNN);

// Some layers that cuDNN runs in one call, and where it wants their weights.
struct RnnPlan {
  // It ignores the recurrence's dropout.
  static absl::StatusOr<RnnPlan> Make(const Queue& queue, const RnnConfig& rnn,
                                      int64_t input_width);

  // Fills a weight space with the values; or backward, adds a space of
  // gradients to the gradients. `weights` go by layer and then by direction.
  void Move(Queue& queue, absl::Span<const RnnWeights> weights, Floats space,
            bool backward) const;

  struct Placement {
    size_t set = 0;
    Variable RnnWeights::* weight = nullptr;
    int64_t gates = 0;
    CopyGateWeights kernel = {};  // But for its memory.
  };

  DropoutDescriptor no_dropout;
  RnnDescriptor descriptor;
  size_t weight_bytes = 0;
  std::vector<Placement> placements;
};

}  // namespace shapeline::nn::internal::cuda
