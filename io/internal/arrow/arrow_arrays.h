// Finding elements in Arrow's arrays. Offsets and indices are checked as they
// are used, since a memory-mapped file is exported unread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "shapeline/io/internal/arrow/arrow_schema.h"

namespace shapeline::internal::arrow {

// Consecutive elements of one array, counted from the array's own offset.
struct Run {
  Run Part(int64_t first, int64_t count = 1) const {
    return {level, array, begin + first, count};
  }

  const Level* level = nullptr;  // In a Leaf. The child's comes next.
  const ArrowArray* array = nullptr;
  int64_t begin = 0;
  int64_t size = 0;
};

// Whether a chunk has the buffers and children that the leaf needs. All that
// follows requires it.
absl::Status CheckChunk(const Leaf& leaf, const ArrowArray& chunk);

// Follows one element through structs, dictionaries and run ends, to a list or
// a value. For a null the result is empty.
absl::StatusOr<Run> Resolve(Run element);

// These two take what Resolve gives.
absl::StatusOr<Run> ItemsOf(const Run& list);
absl::StatusOr<std::string_view> BytesOf(const Run& binary);

// All the numbers or booleans below `run`, if they are consecutive and nothing
// on the way is null. It passes lists of variable size only if told to.
std::optional<Run> DenseValues(Run run, bool through_lists);

// The address of a run of numbers or decimals, which need not be aligned.
const std::byte* AddressOf(const Run& numbers);

// Copies a run of numbers, decimals or booleans, converting them by value.
// Errors count from `first_index`.
absl::Status ConvertValues(const Run& values, int64_t first_index, DType to,
                           std::byte* out);

}  // namespace shapeline::internal::arrow
