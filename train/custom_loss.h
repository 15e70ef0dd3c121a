// A loss of your own: a shape rule, a forward and a backward.
//
//   model.Minimize(nn::MakeLoss(std::make_shared<Huber>()), output, target);
//
// examples/siamese.cc has a whole one, and testing/gradients.h checks the
// backward against the forward.
#pragma once

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "shapeline/pipeline/spec.h"
#include "shapeline/pipeline/tensor.h"
#include "shapeline/train/losses.h"

namespace shapeline::nn {

// The loss of a batch is the mean of its terms. There is a term for each real
// step or pixel, or for each real row of a value without those. A term never
// sees another row, so micro-batches and ranks do not change the result.
//
// It runs on the host, as a CustomLayer does, and under the same rules.
class CustomLoss {
 public:
  virtual ~CustomLoss() = default;

  // Its kind and the options that affect results, as "Huber(delta=1)".
  virtual std::string Describe() const = 0;

  // Checks the values of a Model::Minimize, whose first axis counts rows.
  virtual absl::Status Check(const FieldSpec& output,
                             const FieldSpec& target) const = 0;

  // Whether each whole row is one term, without its padding. The lengths of the
  // output and the target may then differ.
  virtual bool per_row() const { return false; }

  // One term. `output` is f32, and `target` is f32, or i32 for ids. A step's
  // logits are `output.As<float, kAny>()`, and its id is
  // `target.As<int32_t>()()`.
  virtual double Forward(TensorRef output, TensorRef target) const = 0;

  // Sets `gradient`, which starts as zeros, to that of the term by `output`.
  virtual void Backward(TensorRef output, TensorRef target,
                        MutableTensorRef gradient) const = 0;
};

// Null if `loss` is.
LossPtr MakeLoss(std::shared_ptr<const CustomLoss> loss);

}  // namespace shapeline::nn
