// Noticing that a file has changed since it was read.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"

namespace shapeline::internal {

// A hash of the path and of its file's size, inode and times. It changes when
// the file is written, replaced, created or removed.
uint64_t FileStamp(const std::string& path);

// The files that one thread has read.
class FileLog {
 public:
  // Call it before reading the file. File times are coarse, so for a file that
  // was written a moment ago it waits until another write would show.
  void Add(const std::string& path);

  // Each path once, followed by a zero byte.
  const std::vector<char>& paths() const { return paths_; }

  // The sum of their FileStamps.
  uint64_t stamp() const { return stamp_; }

 private:
  absl::flat_hash_set<uint64_t> seen_;
  std::vector<char> paths_;
  uint64_t stamp_ = 0;
};

}  // namespace shapeline::internal
