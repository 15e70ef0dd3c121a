// Zip and Zip64 archives. Reading ahead needs each member's place in the file,
// which libzip does not give.
#pragma once

#include <memory>
#include <vector>

#include "shapeline/storage/internal/archive/member_table.h"
#include "shapeline/storage/internal/byte_source.h"

namespace shapeline::internal {

// A compressed member is unpacked into memory.
inline constexpr int64_t kMostInflatedMemberBytes = int64_t{1} << 30;

// All but folders.
absl::StatusOr<std::vector<Member>> ListZip(ByteSource& archive);

// From the member's span. Null if its header is not there.
absl::StatusOr<std::unique_ptr<ByteSource>> OpenZipMember(
    const Member& member, std::unique_ptr<ByteSource> span);

}  // namespace shapeline::internal
