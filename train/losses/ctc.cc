#include <algorithm>
#include <optional>
#include <utility>

#include "shapeline/train/error_rates.h"
#include "shapeline/train/internal/graph/loss.h"
#include "shapeline/train/internal/words.h"
#include "shapeline/train/losses.h"

namespace shapeline::nn {
namespace internal {
namespace {

std::vector<int32_t> DecodeGreedily(const float* logits, int64_t frames,
                                    int64_t classes, int32_t blank) {
  std::vector<int32_t> labels;
  int32_t last = blank;
  for (; frames > 0; --frames, logits += classes) {
    const auto id = static_cast<int32_t>(
        std::max_element(logits, logits + classes) - logits);
    if (std::exchange(last, id) != id && id != blank) labels.push_back(id);
  }
  return labels;
}

// Empty unless the target's ids spell words.
std::optional<WordDecoder> WordDecoderFor(const FieldSpec& target) {
  if (!target.vocabulary) return std::nullopt;
  const WordDecoder decoder(*target.vocabulary);
  return decoder.HasWordBoundaries() ? std::optional(decoder) : std::nullopt;
}

class CtcObjective final : public Loss {
 public:
  explicit CtcObjective(const CtcOptions& options) : blank_(options.blank) {}

  std::string Describe() const override {
    return blank_ ? Cat("Ctc(blank=", *blank_, ")") : "Ctc";
  }
  std::vector<std::string> Metrics(const FieldSpec& target) const override {
    if (!WordDecoderFor(target)) return {"cer"};
    return {"cer", "wer"};
  }

  absl::Status Check(const FieldSpec& logits,
                     const FieldSpec& target) const override {
    SL_RETURN_IF_ERROR(ExpectSequences(logits));
    SL_RETURN_IF_ERROR(ExpectClasses(logits, target));
    if (target.rank() != 2) {
      return Invalid("expected a target of ids [rows, labels], but found ",
                     target);
    }
    const int32_t blank = BlankFor(target);
    if (blank < 0) {
      return Invalid("it needs a class that stands for no label; give ",
                     Quote(target.name),
                     " a vocabulary with .blank = true, or give .blank");
    }
    if (blank_ && *blank_ != blank) {
      return Invalid("the blank of the vocabulary of ", Quote(target.name),
                     " is ", blank, "; leave .blank out");
    }
    if (blank >= WidthOf(logits)) {
      return Invalid("the blank is not among the classes of ", logits,
                     "; give the last layer .units = ", int64_t{blank} + 1);
    }
    return absl::OkStatus();
  }

  Terms terms() const override { return Terms::kRows; }
  bool has_labels() const override { return true; }

  absl::Status CheckLabels(const FieldSpec& target,
                           absl::Span<const int32_t> labels,
                           int64_t frames) const override {
    if (std::ranges::count(labels, BlankFor(target)) > 0) {
      return BadData("the blank, ", BlankFor(target), ", among its labels");
    }
    int64_t repeats = 0;
    for (size_t i = 1; i < labels.size(); ++i) {
      if (labels[i] == labels[i - 1]) ++repeats;
    }
    const int64_t needed = std::ssize(labels) + repeats;
    if (needed <= frames) return absl::OkStatus();
    return BadData(frames, " frames, but needs ", needed, " for its ",
                   labels.size(), " labels, of which ", repeats,
                   " repeat the one before; stride or pool less");
  }

  LossSums Count(const LossTargets& targets) const override {
    LossSums counts = {targets.CountRows()};
    const Extents& labels = targets.target;
    const std::optional<WordDecoder> words =
        targets.training ? std::nullopt : WordDecoderFor(targets.target_spec);
    for (int64_t row = 0; row < labels.rows; ++row) {
      const double weight = targets.mask.At(row);
      counts[1] += weight * static_cast<double>(labels.lengths[row]);
      if (!words) continue;
      const std::string text = words->Decode(
          targets.ids.subspan(labels.Offset(row), labels.lengths[row]));
      counts[2] += weight * static_cast<double>(SplitIntoWords(text).size());
    }
    return counts;
  }

  WorkspaceSize WorkspaceFor(Backend& backend, const Extents& logits,
                             const Extents& target) const override {
    return backend.CtcWorkspace(logits, target);
  }

  absl::Status Run(const LossCall& call) const override {
    const Extents& in = call.output.extents;
    const Extents& labels = call.target.extents;
    const int32_t blank = BlankFor(call.target_spec);
    call.backend.Ctc(call.output, call.target, blank, call.results, call.space);
    if (call.host_sums == nullptr) return absl::OkStatus();

    std::vector<float> logits(in.elements());
    SL_RETURN_IF_ERROR(
        call.backend.Download(call.output.values, absl::MakeSpan(logits)));
    const std::optional<WordDecoder> words = WordDecoderFor(call.target_spec);
    for (int64_t row = 0; row < in.rows; ++row) {
      const double weight = call.results.host_mask.At(row);
      const absl::Span<const int32_t> wanted =
          call.target.ids.subspan(labels.Offset(row), labels.lengths[row]);
      const std::vector<int32_t> decoded = DecodeGreedily(
          logits.data() + in.Offset(row), in.lengths[row], in.width, blank);
      (*call.host_sums)[1] +=
          weight * static_cast<double>(CountTokenErrors(wanted, decoded).edits);
      if (!words) continue;
      const ErrorCount errors =
          CountWordErrors(words->Decode(wanted), words->Decode(decoded));
      (*call.host_sums)[2] += weight * static_cast<double>(errors.edits);
    }
    return absl::OkStatus();
  }

 private:
  // Negative if there is none.
  int32_t BlankFor(const FieldSpec& target) const {
    const int32_t given = blank_.value_or(-1);
    return target.vocabulary ? target.vocabulary->blank().value_or(given)
                             : given;
  }

  std::optional<int32_t> blank_;
};

}  // namespace
}  // namespace internal

LossPtr Ctc(const CtcOptions& options) {
  return std::make_shared<internal::CtcObjective>(options);
}

absl::StatusOr<std::vector<std::vector<int32_t>>> CtcGreedyDecode(
    const Prediction& logits, int32_t blank) {
  const TensorRef values = logits.values.ref();
  const Shape& shape = values.shape;
  if (values.dtype != DType::kF32 || shape.rank() != 3 || blank < 0 ||
      blank >= shape[2]) {
    return internal::Invalid(
        "CtcGreedyDecode: expected f32[rows, frames, classes] with the blank, ",
        blank, ", among the classes, but found ", values.dtype, shape);
  }
  if (std::ssize(logits.lengths) != shape[0] ||
      std::ranges::any_of(logits.lengths, [&](int64_t length) {
        return length < 0 || length > shape[1];
      })) {
    return internal::Invalid("CtcGreedyDecode: the lengths [",
                             internal::Join(logits.lengths, ", "),
                             "] do not fit the extents ", shape);
  }
  std::vector<std::vector<int32_t>> rows(shape[0]);
  for (int64_t row = 0; row < shape[0]; ++row) {
    rows[row] = internal::DecodeGreedily(
        reinterpret_cast<const float*>(values.row(row).data),
        logits.lengths[row], shape[2], blank);
  }
  return rows;
}

}  // namespace shapeline::nn
