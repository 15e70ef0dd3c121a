// Formats that turn up in corpora, often under another extension, and that the
// decoders do not read.
#pragma once

#include "absl/status/status.h"
#include "shapeline/storage/internal/byte_source.h"

namespace shapeline::internal {

// An error that names the file's format and a way to convert it; or ok, if it
// is none of those.
absl::Status RefuseOtherFormat(ByteSource& bytes);

}  // namespace shapeline::internal
