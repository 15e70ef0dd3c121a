// A file beside an archive that lists its members. docs/formats.md describes
// it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "shapeline/storage/internal/archive/member_table.h"
#include "shapeline/storage/internal/byte_source.h"

namespace shapeline::internal {

// It is added to the archive's name.
inline constexpr std::string_view kSidecarExtension = ".slindex";

absl::Status WriteSidecar(const std::string& path, const MemberTable& members,
                          int64_t archive_size);

absl::StatusOr<MemberTable> ReadSidecar(ByteSource& file, int64_t archive_size);

}  // namespace shapeline::internal
