#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace shapeline::internal {

// The files that one thread has read, so that a change of them can be noticed.
class FileLog {
 public:
  // Call it before reading the file. A member is logged as its archive. Returns
  // the Storage::Stamp that the file had when it was first added.
  uint64_t Add(const std::string& path);

  // Each path once, followed by a zero byte.
  const std::vector<char>& paths() const { return paths_; }

  // The sum of their Storage::Stamps.
  uint64_t stamp() const { return stamp_; }

 private:
  absl::flat_hash_map<uint64_t, uint64_t> stamps_;  // By the path's hash.
  std::vector<char> paths_;
  uint64_t stamp_ = 0;
};

}  // namespace shapeline::internal
