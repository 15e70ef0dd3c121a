#pragma once

#include <cstdint>
#include <string>

namespace shapeline::internal {

// Bytes that will be read. They may reach past the end of the file.
struct FileRange {
  static constexpr int64_t kWholeFile = -1;

  std::string path;
  int64_t offset = 0;
  int64_t size = kWholeFile;
};

}  // namespace shapeline::internal
