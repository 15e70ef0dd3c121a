#include "shapeline/train/internal/graph/loss.h"

namespace shapeline::nn::internal {

absl::Status ExpectClasses(const FieldSpec& logits, const FieldSpec& ids) {
  if (!IsInteger(ids.dtype) || !ids.range) {
    return Invalid("expected a target of integer ids, but found ", ids);
  }
  if (ids.range->begin >= 0 && ids.range->end <= WidthOf(logits)) {
    return absl::OkStatus();
  }
  return Invalid("the logits ", logits, " tell ", WidthOf(logits),
                 " classes apart, but the target is ", ids,
                 ids.range->begin < 0
                     ? "; ids must not be negative"
                     : Cat("; give the last layer .units = ", ids.range->end));
}

}  // namespace shapeline::nn::internal
