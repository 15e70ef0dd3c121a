#include "shapeline/pipeline/internal/memory_column.h"

#include <algorithm>

namespace shapeline::internal {

const Addresses* MemoryColumn::Locate(Scratch& scratch,
                                      absl::Span<const Visit> visits) const {
  auto& found = scratch.State<Addresses>(this);
  found.starts.resize(visits.size());
  const std::byte* start = nullptr;
  for (size_t i = 0; i < visits.size(); ++i) {
    if (i == 0 || visits[i].id != visits[i - 1].id) {
      start = record_(visits[i].id).data;
    }
    found.starts[i] = start;
  }
  return &found;
}

std::optional<ValueRange> RangeOf(const TensorRef& values) {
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
