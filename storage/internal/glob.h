#pragma once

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

// The path without the extension of its last part.
std::string_view WithoutExtension(std::string_view path);

struct Listing {
  // Below the fixed prefix, sorted as ListFiles says.
  std::vector<std::string> paths;
  // What was left out.
  int64_t hidden = 0;
  int64_t other_extensions = 0;
  int64_t special_files = 0;  // Such as pipes, sockets and devices.
  std::vector<std::string> broken_links;
};

// Takes the number of files that have been found so far, now and then.
using ListingProgress = std::function<void(int64_t)>;

// It fails where a folder might hold matches but cannot be listed, as behind a
// broken link. A broken link that itself matches is listed, for its reader to
// report.
absl::StatusOr<Listing> Glob(const std::string& pattern,
                             const std::vector<std::string>& extensions,
                             const ListingProgress& progress = {});

}  // namespace shapeline::internal
