// Matching the parts of a pattern against a tree of folders.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace shapeline::internal {

// The path without the extension of its last part.
std::string_view WithoutExtension(std::string_view path);

// In any letter case, with or without their dots. No extensions allow any.
bool HasExtension(const std::string& name,
                  const std::vector<std::string>& extensions);

struct Listing {
  // The leading folders that are taken literally: empty, or with a closing
  // slash.
  std::string prefix;
  // Below the prefix.
  std::vector<std::string> paths;
  // What was left out.
  int64_t hidden = 0;
  int64_t other_extensions = 0;
  int64_t special_files = 0;  // Such as pipes, sockets and devices.
  std::vector<std::string> broken_links;
};

// Takes the number of files that have been found so far, now and then.
using ListingProgress = std::function<void(int64_t)>;

struct WalkRoot {
  std::string folder;  // Below the prefix; empty, or with a closing slash.
  std::vector<std::string> parts;
};

// Adds the matches to `listing`, in any order. All the folders of one depth are
// listed at once.
absl::Status WalkFolders(const std::vector<WalkRoot>& roots,
                         const std::vector<std::string>& extensions,
                         const ListingProgress& progress, Listing& listing);

// Calls `request` for each number below `count`, many at once, and returns the
// first error in their order.
absl::Status RequestEach(int64_t count,
                         absl::FunctionRef<absl::Status(int64_t)> request);

}  // namespace shapeline::internal
