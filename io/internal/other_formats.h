// Formats that turn up in corpora, often under another extension, and that a
// decoder does not read.
#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "shapeline/storage/internal/byte_source.h"

namespace shapeline::internal {

enum class Media : uint8_t { kAudio, kImage, kNeither };

// An error that names the file's format and what to do about it; or ok, if the
// format is unknown, or one that the decoder for `wanted` reads.
absl::Status RefuseOtherFormat(ByteSource& bytes, Media wanted);

// For a file of no known format: `expected` is followed by its first bytes.
absl::Status RefuseUnknownFormat(ByteSource& bytes, std::string_view expected);

}  // namespace shapeline::internal
