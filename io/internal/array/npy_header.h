// NumPy's .npy format: a signature, a version, the size of a header, that
// header as a Python dictionary, and the values.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "shapeline/io/internal/array/stored_numbers.h"
#include "shapeline/io/read_limits.h"
#include "shapeline/pipeline/shape.h"
#include "shapeline/storage/internal/byte_source.h"

namespace shapeline::internal {

inline constexpr std::string_view kNpySignature = "\x93NUMPY";

// Where and how a file holds an array.
struct ArrayLayout {
  StoredType type = {};
  Shape shape = {};
  int64_t offset = 0;
  // The first axis varies fastest, and not the last.
  bool column_major = false;
  // The last axis holds the two parts, which always lie side by side.
  bool complex = false;

  // NumPy's name for the type.
  std::string TypeName() const;
};

// Also checks that the file has just the bytes that the header promises.
absl::StatusOr<ArrayLayout> ReadNpyHeader(ByteSource& bytes,
                                          const ReadLimits& limits);

// All that comes before the values.
std::string MakeNpyHeader(DType dtype, const Shape& shape);

}  // namespace shapeline::internal
