#pragma once

#include <cstdint>
#include <string>

#include "shapeline/base/errors.h"
#include "shapeline/storage/byte_source.h"

namespace shapeline::internal {

// All of a file, wherever it is. Errors give only the cause.
inline absl::StatusOr<std::string> ReadSmallFile(const std::string& path,
                                                 int64_t most_mib) {
  SL_ASSIGN_OR_RETURN(const auto file, shapeline::OpenFile(path));
  if (file->size() > most_mib << 20) {
    return BadData("it has ", file->size(), " bytes, and the limit is ",
                   most_mib, " MiB");
  }
  return file->Peek(0, file->size());
}

}  // namespace shapeline::internal
