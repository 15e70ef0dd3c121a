#pragma once

#include <memory>

#include "shapeline/storage/byte_source.h"
#include "shapeline/storage/internal/requests/client.h"
#include "shapeline/storage/internal/requests/file_range.h"

namespace shapeline::internal {

// Opens a range of a file, and never reads outside it. Small reads come from a
// buffer, which grows while they follow each other. It sets `file_size`, if
// that is given, to the size of the whole file.
absl::StatusOr<std::unique_ptr<ByteSource>> OpenBuffered(
    std::shared_ptr<Client> client, FileRange range,
    int64_t* file_size = nullptr);

}  // namespace shapeline::internal
