#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <utility>

#include "absl/types/span.h"

namespace shapeline::internal {

// Blocks of remote files, in a folder that processes may share. Files are named
// by hashes alone. Trouble with it costs time and nothing else. Thread-safe.
class DiskCache {
 public:
  static constexpr int64_t kBlockBytes = 256 << 10;

  DiskCache(std::filesystem::path folder, int64_t most_bytes)
      : folder_(std::move(folder)), most_bytes_(most_bytes) {}

  // Whether it had the block, intact and of that size.
  bool Read(uint64_t key, absl::Span<std::byte> out) const;
  void Write(uint64_t key, absl::Span<const std::byte> block) const;

 private:
  std::filesystem::path PathOf(uint64_t key) const;

  std::filesystem::path folder_;
  int64_t most_bytes_;
};

}  // namespace shapeline::internal
