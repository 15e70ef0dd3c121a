#include "shapeline/train/internal/graph/value_spec.h"

#include <limits>
#include <string_view>

#include "shapeline/train/internal/errors.h"

namespace shapeline::nn::internal {

bool HasWidth(const FieldSpec& value) {
  return value.dtype == DType::kF32 && value.rank() > 1 &&
         !value.axes.back().has_lengths();
}

int StepAxes(const FieldSpec& value) {
  return value.rank() - (HasWidth(value) ? 2 : 1);
}

int64_t WidthOf(const FieldSpec& value) {
  return HasWidth(value) ? value.axes.back().max() : 1;
}

FieldSpec WithWidth(const FieldSpec& input, int64_t width) {
  FieldSpec output = FloatsLike(input);
  if (HasWidth(input)) output.axes.pop_back();
  output.axes.emplace_back(width);
  return output;
}

FieldSpec FloatsLike(const FieldSpec& input) {
  return {.axes = input.axes, .draw = input.draw};
}

std::string Signature(const FieldSpec& value) {
  constexpr std::string_view kAxes[] = {"", ", steps", ", height, width",
                                        ", height, width, channels"};
  return Cat(value.name, ": ", value.dtype, "[rows", kAxes[StepAxes(value)],
             HasWidth(value) ? Cat(", ", WidthOf(value)) : "", "]",
             value.range ? Cat(" in ", *value.range) : "");
}

absl::Status CheckInput(const FieldSpec& field) {
  if (field.dtype != DType::kF32 && field.dtype != DType::kString &&
      !IsInteger(field.dtype)) {
    return Invalid("a model takes f32 or integer ids, but found ", field,
                   "; Cast it to f32",
                   field.dtype == DType::kBool ? ", or to i32 for ids" : "");
  }
  if (field.dtype == DType::kString || field.rank() == 0 ||
      StepAxes(field) > kMaxStepAxes || WidthOf(field) == 0) {
    return Invalid(
        "expected f32 or integer ids, with at most two axes between the rows "
        "and any width, but found ",
        field);
  }
  using Limits = std::numeric_limits<int32_t>;
  if (IsInteger(field.dtype) &&
      (!field.range || field.range->begin < Limits::min() ||
       field.range->end > Limits::max())) {
    return Invalid("ids need a range that fits in 32 bits, but found ", field,
                   "; give the stage that makes them a .range, or, if they are "
                   "not ids, turn them into f32");
  }
  return absl::OkStatus();
}

absl::Status CheckBatchLayout(const Spec& spec) {
  if (!spec.batched) {
    return Invalid("the records are not batched; add Batch or BucketByLength");
  }
  if (spec.packed) {
    return Invalid(
        "the batches are packed, and layers would carry one record into the "
        "next; use BucketByLength in place of Pack");
  }
  if (spec.pad_left) {
    return Invalid("it cannot mask padding on the left; unset `pad_left`");
  }
  return absl::OkStatus();
}

absl::Status ExpectFloats(const FieldSpec& value) {
  if (value.dtype == DType::kF32) return absl::OkStatus();
  return Invalid("expected f32, but found ", value,
                 "; Embedding turns ids into f32");
}

absl::Status ExpectWidth(const FieldSpec& value) {
  SL_RETURN_IF_ERROR(ExpectFloats(value));
  if (HasWidth(value)) return absl::OkStatus();
  return Invalid("it needs a fixed width, but the last axis of ", value,
                 " is not one; crop or frame it to one size, or add a width "
                 "of 1 with Reshape({.keep = ",
                 value.rank() - 1, "})");
}

absl::Status ExpectSequences(const FieldSpec& value) {
  SL_RETURN_IF_ERROR(ExpectWidth(value));
  if (StepAxes(value) == 1) return absl::OkStatus();
  return Invalid("expected f32[rows, steps, width], but found ", value,
                 "; Reshape({.keep = 1}) keeps its first axis as the steps");
}

absl::Status ExpectImages(const FieldSpec& value) {
  SL_RETURN_IF_ERROR(ExpectWidth(value));
  if (StepAxes(value) == 2) return absl::OkStatus();
  return Invalid("expected f32[rows, height, width, channels], but found ",
                 value);
}

absl::Status ExpectOneShape(const FieldSpec& a, const FieldSpec& b) {
  SL_RETURN_IF_ERROR(ExpectFloats(a));
  SL_RETURN_IF_ERROR(ExpectFloats(b));
  if (a.rank() == b.rank() && StepAxes(a) == StepAxes(b) &&
      WidthOf(a) == WidthOf(b)) {
    return absl::OkStatus();
  }
  // A crop of one alone is the likelier cause.
  if (a.draw != b.draw && StepAxes(a) == StepAxes(b)) {
    SL_RETURN_IF_ERROR(ExpectAligned(a, b));
  }
  return Invalid("expected two values of one rank and width, but found ", a,
                 " and ", b, "; nothing is broadcast");
}

absl::Status ExpectAligned(const FieldSpec& a, const FieldSpec& b) {
  // What sums up a whole record, such as its class, has no positions to match.
  if (a.draw != b.draw && (StepAxes(a) > 0 || (a.draw != 0 && b.draw != 0))) {
    const std::string cause =
        a.draw != 0 && b.draw != 0
            ? "they were cropped or flipped by different random draws"
            : Cat(Quote(a.draw != 0 ? a.name : b.name),
                  " comes from a random crop or flip, and ",
                  Quote(a.draw != 0 ? b.name : a.name), " does not");
    return Invalid(a, " and ", b, " do not line up: ", cause,
                   "; give both fields to one Map, so that they share a draw");
  }
  for (int axis = 1; axis <= StepAxes(a); ++axis) {
    if (a.axes[axis].max() < b.axes[axis].min() ||
        b.axes[axis].max() < a.axes[axis].min()) {
      return Invalid(a, " and ", b, " are never equally long");
    }
  }
  return absl::OkStatus();
}

bool AreEquallyLong(const FieldSpec& a, const FieldSpec& b) {
  for (int axis = 1; axis <= StepAxes(a); ++axis) {
    if (!a.axes[axis].SameAs(b.axes[axis])) return false;
  }
  return true;
}

}  // namespace shapeline::nn::internal
