// Losses for Model::Minimize. Each is a mean over what is real in a batch:
// padding and filler rows are left out, whatever they hold.
#pragma once

#include <memory>

namespace shapeline::nn {
namespace internal {
class Loss;
}

using LossPtr = std::shared_ptr<const internal::Loss>;

// Of logits f32[rows, classes] against ids [rows], or of logits
// f32[rows, steps, classes] against ids [rows, steps] of the same lengths, in
// nats. The ids' range must lie within the classes. Its metric is "accuracy".
LossPtr CrossEntropy();

}  // namespace shapeline::nn
