#pragma once

#include <filesystem>
#include <string_view>

#include "absl/status/status.h"
#include "absl/types/span.h"

namespace shapeline::internal {

// Replaces the file with the pieces, end to end. Readers, other writers and a
// crash all leave either the old file or a whole new one.
absl::Status WriteAtomically(const std::filesystem::path& path,
                             absl::Span<const std::string_view> pieces);

}  // namespace shapeline::internal
