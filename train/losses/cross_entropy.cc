#include "shapeline/train/internal/graph/loss.h"
#include "shapeline/train/losses.h"

namespace shapeline::nn {
namespace internal {
namespace {

class CrossEntropyLoss final : public Loss {
 public:
  std::string Describe() const override { return "CrossEntropy"; }
  std::vector<std::string> Metrics() const override { return {"accuracy"}; }

  absl::Status Check(const FieldSpec& logits,
                     const FieldSpec& target) const override {
    SL_RETURN_IF_ERROR(ExpectWidth(logits));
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
    if (ids) return ExpectClasses(logits, target);
    if (WidthOf(target) == WidthOf(logits)) return absl::OkStatus();
    return Invalid("the logits ", logits, " tell ", WidthOf(logits),
                   " classes apart, but the target is ", target,
                   "; give the last layer .units = ", WidthOf(target));
  }

  LossCounts Count(const Extents& logits, const Extents& /*target*/,
                   int64_t /*real_rows*/) const override {
    return {logits.real_positions(), logits.real_positions()};
  }

  absl::Status Run(const LossCall& call) const override {
    call.backend.CrossEntropy(call.output, call.target,
                              IsInteger(call.target_spec.dtype), call.results);
    return absl::OkStatus();
  }
};

}  // namespace
}  // namespace internal

LossPtr CrossEntropy() {
  return std::make_shared<internal::CrossEntropyLoss>();
}

}  // namespace shapeline::nn
