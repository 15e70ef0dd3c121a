#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/io/decode_csv.h"
#include "shapeline/storage/byte_source.h"

namespace shapeline::internal {

// Replaces `values` with DecodeCsv's result for a file, and returns its shape.
// The options must be valid. It is faster where `counts` is null.
absl::StatusOr<Shape> ReadNumberTable(std::unique_ptr<ByteSource> source,
                                      const DecodeCsvOptions& options,
                                      std::vector<float>& values,
                                      Counts* counts);

}  // namespace shapeline::internal
