#include "shapeline/train/internal/graph/loss.h"

namespace shapeline::nn::internal {

double LossTargets::CountRows() const {
  double count = 0;
  for (int64_t row = 0; row < output.rows; ++row) {
    if (row_weights[row] > 0) count += mask.At(row);
  }
  return count;
}

double LossTargets::CountNumbers() const {
  const auto width = static_cast<double>(output.width);
  if (!mask.values) return static_cast<double>(output.real_positions()) * width;
  const int64_t channels = mask.channel_stride == 0 ? 1 : output.width;
  double count = 0;
  output.ForEachPosition([&](int64_t row, int64_t step, int64_t column) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      count += mask.At(row, step, column, channel);
    }
  });
  return count * width / static_cast<double>(channels);
}

absl::StatusOr<int> Loss::MaskStepAxes(const FieldSpec& output,
                                       const FieldSpec& mask) const {
  if (mask.dtype != DType::kBool && mask.dtype != DType::kF32 &&
      !IsInteger(mask.dtype)) {
    return Invalid("expected bool, integers or f32, but found ", mask);
  }
  if (mask.rank() == 1) return 0;
  const int step_axes = StepAxes(output);
  const bool per_position = pointwise() && mask.rank() == 1 + step_axes;
  const bool per_number = terms() == Terms::kNumbers && HasWidth(output) &&
                          mask.rank() == output.rank() &&
                          !mask.axes.back().has_lengths() &&
                          mask.axes.back().max() == WidthOf(output);
  if (!per_position && !per_number) {
    return Invalid(
        "expected a value for each row",
        pointwise() && step_axes > 0 ? ", or each step or pixel" : "",
        terms() == Terms::kNumbers ? ", or each number" : "", " of ", output,
        ", but found ", mask);
  }
  SL_RETURN_IF_ERROR(ExpectAligned(output, mask));
  return step_axes;
}

absl::Status ExpectClasses(const FieldSpec& logits, const FieldSpec& ids) {
  if (!IsInteger(ids.dtype) || !ids.range) {
    return Invalid("expected a target of integer ids, but found ", ids);
  }
  if (ids.range->begin >= 0 && ids.range->end <= WidthOf(logits)) {
    return absl::OkStatus();
  }
  return Invalid("the logits ", logits, " have ", WidthOf(logits),
                 " classes, but the target is ", ids,
                 ids.range->begin < 0
                     ? "; ids must not be negative"
                     : Cat("; give the last layer .units = ", ids.range->end));
}

}  // namespace shapeline::nn::internal
