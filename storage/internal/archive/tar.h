// POSIX ustar and pax archives, and GNU's long names and large sizes.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "shapeline/storage/internal/archive/member_table.h"
#include "shapeline/storage/internal/byte_source.h"

namespace shapeline::internal {

inline constexpr int64_t kTarBlock = 512;

bool IsTarHeader(std::string_view block);

// All but folders. A hard link is the member that it links to, by another name.
absl::StatusOr<std::vector<Member>> ListTar(ByteSource& archive);

// From the member's span. Null if its header is not there.
absl::StatusOr<std::unique_ptr<ByteSource>> OpenTarMember(
    const Member& member, std::unique_ptr<ByteSource> span);

}  // namespace shapeline::internal
