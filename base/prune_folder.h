#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace shapeline::internal {

// Removes the least recently used files below `folder` that are named with 16
// hexadecimal digits and this extension,
// until they take at most `most_bytes`. Returns what they then take.
int64_t PruneFolder(const std::filesystem::path& folder,
                    std::string_view extension, int64_t most_bytes);

// Makes a file the last that PruneFolder would remove.
void MarkUsed(const std::filesystem::path& file);

}  // namespace shapeline::internal
