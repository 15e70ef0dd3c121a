#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "shapeline/pipeline/dtype.h"

namespace shapeline::internal {

// The type of the numbers in a file.
struct StoredType {
  // Requires a type of numbers.
  static StoredType Of(DType dtype);

  // As in NumPy: 'b' bool, 'u' unsigned, 'i' signed, 'f' floating point. 'E' is
  // bfloat16, which only raw files hold.
  char kind = 'f';
  int bytes = 4;
  bool big_endian = std::endian::native == std::endian::big;

  // Whether it is one of the types of .npy that we read.
  bool IsReadable() const;
  // The integer type that is the same; kU8 for bool, or else kF32.
  DType Nearest() const;

  bool operator==(const StoredType&) const = default;
};

// Converts by value, and may overwrite `in`. Errors count from `first_index`.
absl::Status ConvertNumbers(const StoredType& from, std::byte* in,
                            int64_t count, int64_t first_index, DType to,
                            std::byte* out);

}  // namespace shapeline::internal
