// Copies that put values into another order.
#pragma once

#include <cstddef>
#include <cstdint>

namespace shapeline::internal {

inline constexpr int64_t kFloatBytes = sizeof(float);

// The pitches are the bytes from a row to the next, and may be negative.
struct Transposition {
  const void* from;
  int64_t from_pitch;
  void* to;
  int64_t to_pitch;
  // Of `from`.
  int64_t rows;
  int64_t columns;
  int64_t element_bytes;  // 1, 2, 4 or 8, to which all rows are aligned.
};

void TransposeMatrix(const Transposition& matrix);

// Copies `count` elements of `size` bytes in reverse order.
void ReverseElements(const std::byte* from, int64_t count, int64_t size,
                     std::byte* to);

}  // namespace shapeline::internal
