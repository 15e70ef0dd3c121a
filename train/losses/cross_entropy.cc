#include <algorithm>
#include <cmath>
#include <numeric>

#include "shapeline/train/internal/graph/loss.h"
#include "shapeline/train/losses.h"

namespace shapeline::nn {
namespace internal {
namespace {

class CrossEntropyLoss final : public Loss {
 public:
  explicit CrossEntropyLoss(const CrossEntropyOptions& options)
      : ignored_(options.ignored_id),
        weights_(options.class_weights.begin(), options.class_weights.end()),
        smoothing_(options.label_smoothing) {}

  std::string Describe() const override {
    std::vector<std::string> options;
    if (ignored_) options.push_back(Cat("ignored_id=", *ignored_));
    if (!weights_.empty()) {
      constexpr size_t kMostListed = 16;
      options.push_back(
          weights_.size() <= kMostListed
              ? Cat("class_weights=[", Join(weights_, ", "), "]")
              : Cat("class_weights=", weights_.size(), " with the sum ",
                    std::accumulate(weights_.begin(), weights_.end(), 0.0)));
    }
    if (smoothing_ != 0) options.push_back(Cat("label_smoothing=", smoothing_));
    if (options.empty()) return "CrossEntropy";
    return Cat("CrossEntropy(", Join(options, ", "), ")");
  }
  std::vector<std::string> Metrics(const FieldSpec& /*target*/) const override {
    return {"accuracy"};
  }
  Terms terms() const override { return Terms::kPositions; }

  absl::Status Check(const FieldSpec& logits,
                     const FieldSpec& target) const override {
    SL_RETURN_IF_ERROR(ExpectWidth(logits));
    SL_RETURN_IF_ERROR(CheckOptions(WidthOf(logits)));
    const bool ids = IsInteger(target.dtype);
    if (!ids && !HasWidth(target)) {
      return Invalid(
          "expected a target of integer ids or of one-hot vectors, but found ",
          target);
    }
    if (StepAxes(target) != StepAxes(logits)) {
      return Invalid(
          "expected one target for each vector of the logits ", logits,
          ", but found ", target,
          StepAxes(target) == 0 ? "; MeanOverTime gives one for each row" : "");
    }
    if (ids) return CheckIds(logits, target);
    if (ignored_) {
      return Invalid(".ignored_id needs a target of ids, but found ", target,
                     "; MinimizeOptions::mask leaves out any targets");
    }
    if (WidthOf(target) == WidthOf(logits)) return absl::OkStatus();
    return Invalid("the logits ", logits, " have ", WidthOf(logits),
                   " classes, but the target is ", target,
                   "; give the last layer .units = ", WidthOf(target));
  }

  std::optional<AllowedValues> AllowedTargets(
      const FieldSpec& logits, const FieldSpec& target) const override {
    if (!IsInteger(target.dtype)) {
      return AllowedValues{.rule = "but a probability must not be negative"};
    }
    if (!ignored_) return std::nullopt;
    const int64_t last = WidthOf(logits) - 1;
    return AllowedValues{.max = static_cast<double>(last),
                         .exception = *ignored_,
                         .rule = Cat("which is neither a class from 0 to ",
                                     last, " nor the ignored id, ", *ignored_)};
  }

  LossSums Count(const LossTargets& targets) const override {
    if (!ignored_ && (weights_.empty() || targets.ids.empty())) {
      const double positions =
          targets.CountNumbers() / static_cast<double>(targets.output.width);
      return {positions, positions};
    }
    LossSums counts = {};
    targets.target.ForEachPosition([&](int64_t row, int64_t step,
                                       int64_t column) {
      const int32_t id = targets.ids[targets.target.Offset(row, step, column)];
      if (id == ignored_) return;
      const double mask = targets.mask.At(row, step, column);
      counts[0] += mask * (weights_.empty() ? 1 : weights_[id]);
      counts[1] += mask;
    });
    return counts;
  }

  WorkspaceSize WorkspaceFor(Backend& /*backend*/, const Extents& /*logits*/,
                             const Extents& /*target*/) const override {
    return {.scratch = std::ssize(weights_)};
  }

  absl::Status Run(const LossCall& call) const override {
    const Floats weights = weights_.empty() ? Floats() : call.space.scratch;
    if (weights) call.backend.UploadAll(weights_, weights);
    call.backend.CrossEntropy(
        call.output, call.target,
        {.target_is_ids = IsInteger(call.target_spec.dtype),
         .ignores = ignored_.has_value(),
         .ignored_id = ignored_.value_or(0),
         .smoothing = static_cast<float>(smoothing_),
         .class_weights = weights},
        call.results);
    return absl::OkStatus();
  }

 private:
  absl::Status CheckOptions(int64_t classes) const {
    if (!(smoothing_ >= 0 && smoothing_ <= 1)) {
      return Invalid(".label_smoothing must be from 0 to 1, but is ",
                     smoothing_);
    }
    if (!weights_.empty() && std::ssize(weights_) != classes) {
      return Invalid("the logits have ", classes,
                     " classes, but .class_weights has ", weights_.size());
    }
    for (const float weight : weights_) {
      if (weight >= 0 && std::isfinite(weight)) continue;
      return Invalid(".class_weights must be 0 or more, but one is ", weight);
    }
    return absl::OkStatus();
  }

  // A range cannot leave out what lies between the classes and the ignored id,
  // so AllowedTargets does that.
  absl::Status CheckIds(const FieldSpec& logits, const FieldSpec& ids) const {
    if (!ids.range) return ExpectClasses(logits, ids);
    const auto [begin, end] = *ids.range;
    const int64_t ignored = ignored_.value_or(0);
    if (begin < std::min<int64_t>(ignored, 0)) {
      return Invalid("the target is ", ids,
                     "; ids must not be negative, but for .ignored_id");
    }
    if (end <= std::max(WidthOf(logits), ignored + 1)) return absl::OkStatus();
    FieldSpec classes = ids;
    classes.range = {std::max<int64_t>(begin, 0), end};
    return ExpectClasses(logits, classes);
  }

  std::optional<int32_t> ignored_;
  std::vector<float> weights_;
  double smoothing_;
};

}  // namespace
}  // namespace internal

LossPtr CrossEntropy() { return CrossEntropy({}); }

LossPtr CrossEntropy(const CrossEntropyOptions& options) {
  return std::make_shared<internal::CrossEntropyLoss>(options);
}

}  // namespace shapeline::nn
