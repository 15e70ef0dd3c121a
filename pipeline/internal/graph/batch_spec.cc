#include "shapeline/pipeline/internal/graph/batch_spec.h"

#include "shapeline/base/errors.h"
#include "shapeline/pipeline/internal/graph/spec_rules.h"

namespace shapeline::internal {

void AddRowAxis(Spec& spec, const Axis& rows) {
  spec.batched = true;
  for (FieldSpec& field : spec.fields) {
    ForgetPartLengths(field);
    field.axes.insert(field.axes.begin(), rows);
  }
}

absl::StatusOr<std::vector<Mask>> BatchSpec(Spec& spec, int64_t size,
                                            const BatchOptions& options) {
  if (size < 1) return Invalid("the size must be at least 1");
  AddRowAxis(spec, options.remainder == Remainder::kShort
                       ? Axis::Variable("batch", 1, size)
                       : Axis(size));
  return PaddingSpec(spec, Padding::Of(options));
}

}  // namespace shapeline::internal
