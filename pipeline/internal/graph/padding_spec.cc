#include "shapeline/pipeline/internal/graph/padding_spec.h"

#include <cmath>
#include <limits>

#include "shapeline/base/errors.h"
#include "shapeline/pipeline/internal/graph/axis_access.h"

namespace shapeline::internal {
namespace {

bool CanHold(DType dtype, double value) {
  return VisitAnyDType(dtype, [&]<typename T>(std::type_identity<T>) {
    if constexpr (std::is_same_v<T, std::string>) {
      return false;
    } else if constexpr (std::is_integral_v<T>) {
      using Limits = std::numeric_limits<T>;
      return value == std::floor(value) &&
             value >= static_cast<double>(Limits::min()) &&
             value < std::ldexp(1, Limits::digits);
    } else {
      return !std::isfinite(value) ||
             (std::abs(value) <= std::numeric_limits<float>::max() &&
              std::isfinite(static_cast<float>(T(static_cast<float>(value)))));
    }
  });
}

absl::StatusOr<Mask> AddMask(Spec& spec, const std::string& field,
                             const std::string& name) {
  Mask mask;
  SL_ASSIGN_OR_RETURN(mask.field, spec.IndexOf(field));
  const FieldSpec& masked = spec.fields[mask.field];
  FieldSpec added = {.name = name,
                     .dtype = DType::kBool,
                     .axes = {masked.axes[0]},
                     .pad_value = 0};
  for (int axis = 1; axis < masked.rank(); ++axis) {
    if (!masked.axes[axis].has_lengths()) continue;
    mask.axes.push_back(axis - 1);
    added.axes.push_back(masked.axes[axis]);
  }
  if (name.empty() || spec.IndexOf(name).ok()) {
    return Invalid("the mask of ", Quote(field), " needs a name of its own");
  }
  spec.fields.push_back(std::move(added));
  return mask;
}

}  // namespace

std::string Padding::Describe() const {
  std::string text;
  for (const auto& [field, value] : values) {
    text += Cat(", ", field, " padded with ", value);
  }
  if (left) text += ", pad_left";
  if (multiple != 1) text += Cat(", pad_to_multiple=", multiple);
  for (const auto& [field, mask] : masks) {
    text += Cat(", ", field, " masked by ", mask);
  }
  return text;
}

absl::StatusOr<std::vector<Mask>> PaddingSpec(Spec& spec,
                                              const Padding& padding) {
  constexpr int64_t kLargestMultiple = int64_t{1} << 30;
  if (padding.multiple < 1 || padding.multiple > kLargestMultiple) {
    return Invalid("`pad_to_multiple` must be from 1 to ", kLargestMultiple);
  }
  spec.pad_left = padding.left;
  spec.pad_to_multiple = padding.multiple;
  for (FieldSpec& field : spec.fields) {
    for (int index = 1; index < field.rank(); ++index) {
      Axis& axis = field.axes[index];
      if (axis.fixed()) continue;
      AxisAccess::Bound(
          axis, axis.min(),
          RoundUp(axis.max(), padding.multiple, AxisAccess::Multiple(axis)));
    }
  }
  for (const auto& [name, value] : padding.values) {
    SL_ASSIGN_OR_RETURN(const int index, spec.IndexOf(name));
    FieldSpec& field = spec.fields[index];
    if (!CanHold(field.dtype, value)) {
      return Invalid(field, " cannot hold the pad value ", value,
                     IsInteger(field.dtype) ? "; Cast it first" : "");
    }
    field.pad_value = value;
  }
  std::vector<Mask> masks;
  for (const auto& [field, name] : padding.masks) {
    SL_ASSIGN_OR_RETURN(masks.emplace_back(), AddMask(spec, field, name));
  }
  return masks;
}

}  // namespace shapeline::internal
