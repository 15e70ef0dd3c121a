#include <cmath>

#include "shapeline/train/internal/graph/loss.h"
#include "shapeline/train/losses.h"

namespace shapeline::nn {
namespace internal {
namespace {

class BinaryCrossEntropyLoss final : public Loss {
 public:
  explicit BinaryCrossEntropyLoss(const BinaryCrossEntropyOptions& options)
      : positive_weight_(static_cast<float>(options.positive_weight)) {}

  std::string Describe() const override {
    return Cat("BinaryCrossEntropy",
               positive_weight_ == 1
                   ? ""
                   : Cat("(positive_weight=", positive_weight_, ")"));
  }
  std::vector<std::string> Metrics(const FieldSpec& /*target*/) const override {
    return {"accuracy"};
  }
  Terms terms() const override { return Terms::kNumbers; }

  absl::Status Check(const FieldSpec& logits,
                     const FieldSpec& target) const override {
    if (!(positive_weight_ >= 0 && std::isfinite(positive_weight_))) {
      return Invalid(".positive_weight must be 0 or more, but is ",
                     positive_weight_);
    }
    if (!IsInteger(target.dtype)) return ExpectOneShape(logits, target);
    SL_RETURN_IF_ERROR(ExpectFloats(logits));
    if (WidthOf(logits) != 1 || StepAxes(logits) != StepAxes(target)) {
      return Invalid("expected one logit for each id of ", target,
                     ", but found ", logits,
                     "; for one class of several, use CrossEntropy");
    }
    const ValueRange range = target.range.value_or(ValueRange());
    if (range.begin >= 0 && range.end <= 2) return absl::OkStatus();
    return Invalid("expected ids of 0 and 1, but found ", target);
  }

  std::optional<AllowedValues> AllowedTargets(
      const FieldSpec& /*logits*/, const FieldSpec& /*target*/) const override {
    return AllowedValues{.max = 1, .rule = "but a probability is from 0 to 1"};
  }

  LossSums Count(const LossTargets& targets) const override {
    const double numbers = targets.CountNumbers();
    return {numbers, numbers};
  }

  absl::Status Run(const LossCall& call) const override {
    call.backend.BinaryCrossEntropy(
        call.output, call.target,
        {IsInteger(call.target_spec.dtype), positive_weight_}, call.results);
    return absl::OkStatus();
  }

 private:
  float positive_weight_;
};

}  // namespace
}  // namespace internal

LossPtr BinaryCrossEntropy(const BinaryCrossEntropyOptions& options) {
  return std::make_shared<internal::BinaryCrossEntropyLoss>(options);
}

}  // namespace shapeline::nn
