#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace shapeline::internal {

// The leading folders of a pattern that ListFiles takes literally: empty, or
// with a closing slash.
std::string FixedPrefix(const std::string& pattern);

// The path without the ending of its last part.
std::string_view WithoutExtension(std::string_view path);

// Changes whenever the file does.
uint64_t FileStamp(std::string_view path, const struct stat& info);

struct Listing {
  // Below the fixed prefix, sorted as ListFiles says.
  std::vector<std::string> paths;
  // Of the files' sizes, inodes and times.
  uint64_t freshness = 0;
  int64_t hidden = 0;
  int64_t other_endings = 0;
};

// Takes the number of files that have been found so far, now and then.
using TellFound = std::function<void(int64_t)>;

absl::StatusOr<Listing> Glob(const std::string& pattern,
                             const std::vector<std::string>& endings,
                             const TellFound& tell = {});

}  // namespace shapeline::internal
