#include "shapeline/train/internal/errors.h"
#include "shapeline/train/internal/loss.h"
#include "shapeline/train/losses.h"

namespace shapeline::nn {
namespace internal {
namespace {

class CrossEntropyLoss final : public Loss {
 public:
  std::string Describe() const override { return "CrossEntropy"; }
  std::vector<std::string> Metrics() const override { return {"accuracy"}; }

  absl::Status Check(const FieldSpec& logits,
                     const FieldSpec& ids) const override {
    SL_RETURN_IF_ERROR(ExpectFloats(logits));
    if (!IsInteger(ids.dtype) || !ids.range) {
      return Invalid("expected a target of integer ids, but found ", ids);
    }
    if (ids.rank() != logits.rank() - 1) {
      return Invalid(
          "expected one id for each vector of the logits ", logits,
          ", but found ", ids,
          ids.rank() == 1 ? "; MeanOverTime gives one for each row" : "");
    }
    if (ids.range->begin < 0 || ids.range->end > WidthOf(logits)) {
      return Invalid(
          "the logits ", logits, " tell ", WidthOf(logits),
          " classes apart, but the target is ", ids,
          ids.range->begin < 0
              ? "; ids must not be negative"
              : Cat("; give the last layer .units = ", ids.range->end));
    }
    return absl::OkStatus();
  }

  void Run(Backend& backend, const Operand& logits, const Operand& ids,
           float scale, Floats sums) const override {
    backend.CrossEntropy(logits.extents, logits, ids.values.As<const int32_t>(),
                         ids.extents.steps, scale, sums);
  }
};

}  // namespace
}  // namespace internal

LossPtr CrossEntropy() {
  return std::make_shared<internal::CrossEntropyLoss>();
}

}  // namespace shapeline::nn
