#include "shapeline/train/internal/inputs.h"

#include <algorithm>
#include <limits>
#include <type_traits>
#include <vector>

#include "shapeline/train/internal/errors.h"

namespace shapeline::nn::internal {
namespace {

bool IsFloats(const FieldSpec& field) { return field.dtype == DType::kF32; }

bool HasFixedWidth(const FieldSpec& field) {
  return !field.axes.back().has_lengths() && WidthOf(field) > 0;
}

bool IsWithin(const std::optional<ValueRange>& inner, const ValueRange& outer) {
  return inner && inner->begin >= outer.begin && inner->end <= outer.end;
}

absl::Status CheckFits(const FieldSpec& input, const FieldSpec& field) {
  bool fits = field.dtype == input.dtype && field.rank() == input.rank();
  if (fits && IsFloats(input)) {
    fits = HasFixedWidth(field) && WidthOf(field) == WidthOf(input);
  } else if (fits && input.range) {
    fits = IsWithin(field.range, *input.range);
  }
  if (!fits) {
    return Invalid("the model takes ", Signature(input), ", but the batch has ",
                   field);
  }
  if (input.vocabulary && field.vocabulary &&
      *input.vocabulary != *field.vocabulary) {
    return Invalid("the ids of ", Quote(input.name),
                   " stand for other tokens than the model's; Encode both "
                   "datasets with one vocabulary");
  }
  return absl::OkStatus();
}

std::vector<int32_t> AsInt32(const TensorRef& values) {
  std::vector<int32_t> ids(values.shape.elements());
  VisitDType(values.dtype, [&]<typename T>(std::type_identity<T>) {
    if constexpr (std::is_integral_v<T>) {
      std::copy_n(reinterpret_cast<const T*>(values.data), ids.size(),
                  ids.begin());
    }
  });
  return ids;
}

}  // namespace

absl::Status CheckInput(const FieldSpec& field) {
  if (IsFloats(field) && (field.rank() == 2 || field.rank() == 3)) {
    if (HasFixedWidth(field)) return absl::OkStatus();
    return Invalid("weights need a fixed width, but the last axis of ", field,
                   " is not one");
  }
  if (IsInteger(field.dtype) && (field.rank() == 1 || field.rank() == 2)) {
    using Limits = std::numeric_limits<int32_t>;
    if (IsWithin(field.range, {Limits::min(), Limits::max()})) {
      return absl::OkStatus();
    }
    return Invalid("ids need a range that fits in 32 bits, but found ", field,
                   "; give the stage that makes them a .range");
  }
  return Invalid(
      "expected f32[rows, width], f32[rows, steps, width], or integer ids "
      "[rows] or [rows, steps], but found ",
      field);
}

bool HasSteps(const FieldSpec& value) {
  return value.rank() == (IsFloats(value) ? 3 : 2);
}

std::string Signature(const FieldSpec& value) {
  return Cat(value.name, ": ", value.dtype, "[rows",
             HasSteps(value) ? ", steps" : "",
             IsFloats(value) ? Cat(", ", WidthOf(value)) : "", "]",
             value.range ? Cat(" in ", *value.range) : "");
}

absl::StatusOr<Extents> InputExtents(const FieldSpec& input,
                                     const BatchLayout& batch) {
  if (!batch.spec().batched) {
    return Invalid("the records are not batched; add Batch or BucketByLength");
  }
  SL_ASSIGN_OR_RETURN(const int index, batch.spec().IndexOf(input.name));
  SL_RETURN_IF_ERROR(CheckFits(input, batch.spec().fields[index]));
  SL_ASSIGN_OR_RETURN(const Shape shape, batch.shape(input.name));

  Extents extents = {.rows = batch.rows(),
                     .steps = HasSteps(input) ? shape[1] : 1,
                     .width = IsFloats(input) ? WidthOf(input) : 1,
                     .lengths = std::vector<int64_t>(batch.rows(), 1)};
  if (HasSteps(input)) {
    std::ranges::copy(batch.lengths(input.name, 1), extents.lengths.begin());
  }
  for (int64_t row = 0; row < extents.rows; ++row) {
    if (batch.weights()[row] == 0) extents.lengths[row] = 0;
  }
  return extents;
}

void UploadInput(Backend& backend, const TensorRef& values, const Operand& to) {
  const auto upload = [&](const void* data) {
    backend.Upload({static_cast<const std::byte*>(data),
                    to.extents.elements() * sizeof(float)},
                   to.values.As<std::byte>());
  };
  if (values.dtype == DType::kF32) {
    upload(values.data);
    backend.ZeroPadding(to.extents, to.values);
  } else {
    upload(AsInt32(values).data());
  }
}

}  // namespace shapeline::nn::internal
