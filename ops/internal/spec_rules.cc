#include "shapeline/ops/internal/spec_rules.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "shapeline/base/errors.h"
#include "shapeline/base/text.h"
#include "shapeline/ops/internal/numbers.h"

namespace shapeline::internal {

absl::Status RequireNumbers(const FieldSpec& field, int rank) {
  if (field.dtype == DType::kString) {
    return Invalid("expected numbers, but found ", field);
  }
  if (field.rank() >= rank) return absl::OkStatus();
  return Invalid("expected at least ", CountOf(rank, "axis", "axes"),
                 ", but found ", field);
}

absl::Status RequireAudio(const FieldSpec& field) {
  return field.Expect(DType::kF32,
                      field.rank() == 2 ? Shape{kAny, kAny} : Shape{kAny});
}

absl::Status RequireMovableFirstAxis(const FieldSpec& field) {
  if (field.rank() == 0 || !field.axes[0].fixed() ||
      !field.axes[0].has_lengths()) {
    return absl::OkStatus();
  }
  return Invalid("the first axis of ", field,
                 " has true lengths, which it would lose; fill it first, with "
                 "Pad({.to = ",
                 field.axes[0].max(), "})");
}

absl::StatusOr<int> ResolveAxis(int axis, int rank, const FieldSpec& field) {
  if (-rank <= axis && axis < rank) return axis < 0 ? axis + rank : axis;
  return Invalid("there is no axis ", axis, " for ", field);
}

ValueRange RangeOf(DType dtype) {
  return VisitAnyDType(
      dtype, []<typename T>(std::type_identity<T>) -> ValueRange {
        if constexpr (std::is_same_v<T, Float16>) {
          // 65520 is halfway from the greatest f16 to the next power of two.
          return {-65519, 65520};
        } else if constexpr (std::is_integral_v<T> &&
                             sizeof(T) < sizeof(int64_t)) {
          return {std::numeric_limits<T>::min(),
                  int64_t{std::numeric_limits<T>::max()} + 1};
        } else {
          return {
              std::is_unsigned_v<T> ? 0 : std::numeric_limits<int64_t>::min(),
              kUnbounded};
        }
      });
}

absl::Status AdmitValue(double value, FieldSpec& field) {
  if (field.dtype == DType::kF32) return absl::OkStatus();
  const ValueRange held = RangeOf(field.dtype);
  const bool fits = field.dtype == DType::kF16 ? !Overflows<Float16>(value)
                    : field.dtype == DType::kBF16
                        ? !Overflows<BFloat16>(value)
                        : value == std::floor(value) &&
                              value >= static_cast<double>(held.begin) &&
                              value < static_cast<double>(held.end);
  if (!fits) return Invalid(field, " cannot hold the value ", value);
  if (field.range && IsInteger(field.dtype)) {
    const auto whole = static_cast<int64_t>(value);
    field.range = {std::min(field.range->begin, whole),
                   std::max(field.range->end, whole + 1)};
  }
  return absl::OkStatus();
}

Axis Successors::Of(const Axis& old, Axis fresh) {
  for (const auto& [seen, successor] : known_) {
    if (seen.SameAs(old)) return successor;
  }
  return known_.emplace_back(old, std::move(fresh)).second;
}

}  // namespace shapeline::internal
