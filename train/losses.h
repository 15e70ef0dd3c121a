// Losses for Model::Minimize. Each is a mean over what is real in a batch:
// padding and filler rows are left out, whatever they hold.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/train/prediction.h"

namespace shapeline::nn {
namespace internal {
class Loss;
}

using LossPtr = std::shared_ptr<const internal::Loss>;

// Of logits f32[..., classes], in nats, for each row, step or pixel. The target
// is ids [...] whose range lies within the classes, or one-hot vectors or other
// probabilities f32[..., classes]. Its metric is "accuracy".
LossPtr CrossEntropy();

// Of two f32 values of one shape, for each number. Each has the metrics "mse"
// and "mae".
LossPtr MeanSquaredError();
LossPtr MeanAbsoluteError();

struct CtcOptions {
  // The class that stands for no label, if the target's vocabulary has none.
  std::optional<int32_t> blank = {};
};

// Connectionist temporal classification (Graves and others, 2006) of logits
// f32[rows, frames, classes] against ids [rows, labels]. As in
// torch.nn.CTCLoss, it is the mean over rows of each row's nats per label. A
// row needs a frame for each label, and one more between equal neighbours. Its
// metric is "cer": the edits that greedy decoding needs, over all labels.
LossPtr Ctc(const CtcOptions& options = {});

// Each row's labels: its likeliest class in every frame, without repeats and
// then without blanks. `logits` is f32[rows, frames, classes].
absl::StatusOr<std::vector<std::vector<int32_t>>> CtcGreedyDecode(
    const Prediction& logits, int32_t blank);

}  // namespace shapeline::nn
