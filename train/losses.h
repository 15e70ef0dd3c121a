// Losses for Model::Minimize. Each is a mean over what is real in a batch:
// padding and filler rows are left out, whatever they hold. custom_loss.h has
// losses of your own.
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

struct CrossEntropyOptions {
  // A target with this id, such as -100, is left out of the loss and the
  // accuracy. The target's range may reach out to it.
  std::optional<int32_t> ignored_id = {};
  // A factor for each class. With ids, the mean is over the factors of the
  // targets, as in PyTorch. The accuracy is not weighted.
  std::vector<double> class_weights = {};
  // The fraction of each target that is spread evenly over all classes.
  double label_smoothing = 0;
};

// Of logits f32[..., classes], in nats, for each row, step or pixel. The target
// is ids [...] whose range lies within the classes, or one-hot vectors or other
// probabilities f32[..., classes]. A record with a negative probability is bad.
// Its metric is "accuracy".
LossPtr CrossEntropy();
LossPtr CrossEntropy(const CrossEntropyOptions& options);

struct BinaryCrossEntropyOptions {
  // A factor for the loss of positive targets.
  double positive_weight = 1;
};

// Of logits f32[..., width], in nats, for each number, as
// torch.nn.BCEWithLogitsLoss. The target is probabilities of the same shape or,
// for a width of 1, ids [...] of 0 and 1. A record with another value is bad.
// Its metric is "accuracy", with both sides divided at a probability of 0.5.
LossPtr BinaryCrossEntropy(const BinaryCrossEntropyOptions& options = {});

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
// metric "cer" is the edits that greedy decoding needs, over all labels. Where
// the target's vocabulary spells words (word tokens, SentencePiece pieces, or
// characters with a space), "wer" is the word error rate; see error_rates.h.
LossPtr Ctc(const CtcOptions& options = {});

// Each row's labels: its likeliest class in every frame, without repeats and
// then without blanks. `logits` is f32[rows, frames, classes].
absl::StatusOr<std::vector<std::vector<int32_t>>> CtcGreedyDecode(
    const Prediction& logits, int32_t blank);

}  // namespace shapeline::nn
