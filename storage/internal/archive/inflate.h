#pragma once

#include <cstdint>
#include <string>

#include "shapeline/storage/internal/byte_source.h"

namespace shapeline::internal {

enum class Framing : uint8_t { kRawDeflate, kGzip };

// Decompresses what begins at `offset`. More than `most` bytes is kOutOfRange.
absl::StatusOr<std::string> InflateWhole(ByteSource& packed, int64_t offset,
                                         Framing framing, int64_t most);

}  // namespace shapeline::internal
