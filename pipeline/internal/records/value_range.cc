#include "shapeline/pipeline/internal/records/value_range.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/types/span.h"
#include "shapeline/base/errors.h"

namespace shapeline::internal {

absl::Status CheckRange(const FieldSpec& field, const TensorRef& values) {
  if (!field.range || !IsInteger(values.dtype)) return absl::OkStatus();
  const ValueRange range = *field.range;
  return VisitDType(values.dtype, [&]<typename T>(std::type_identity<T>) {
    if constexpr (std::is_integral_v<T>) {
      const auto all = absl::MakeSpan(reinterpret_cast<const T*>(values.data),
                                      values.shape.elements());
      // Without an early exit the loop is vectorised.
      T least = std::numeric_limits<T>::max();
      T most = std::numeric_limits<T>::min();
      for (const T value : all) {
        least = std::min(least, value);
        most = std::max(most, value);
      }
      if (std::cmp_greater_equal(least, range.begin) &&
          std::cmp_less(most, range.end)) {
        return absl::OkStatus();
      }
      for (const T value : all) {
        if (std::cmp_less(value, range.begin) ||
            std::cmp_greater_equal(value, range.end)) {
          return BadData("the value ", +value, " is outside the range of ",
                         field);
        }
      }
    }
    return absl::OkStatus();
  });
}

std::optional<ValueRange> RangeOf(const TensorRef& values) {
  if (!IsInteger(values.dtype)) return std::nullopt;
  const int64_t size = values.shape.elements();
  return VisitDType(
      values.dtype,
      [&]<typename T>(std::type_identity<T>) -> std::optional<ValueRange> {
        if constexpr (std::is_integral_v<T>) {
          const T* first = reinterpret_cast<const T*>(values.data);
          const auto [low, high] = std::minmax_element(first, first + size);
          if (size > 0 && std::cmp_less(*high, kUnbounded)) {
            return ValueRange{static_cast<int64_t>(*low),
                              static_cast<int64_t>(*high) + 1};
          }
        }
        return std::nullopt;
      });
}

}  // namespace shapeline::internal
