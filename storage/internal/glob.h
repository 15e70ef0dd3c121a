#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/storage/internal/walker.h"  // IWYU pragma: export

namespace shapeline::internal {

// The files that match a pattern, sorted, both as ListFiles says. It fails
// where a folder might hold matches but cannot be listed, as behind a broken
// link. A broken link that itself matches is listed, for its reader to report.
absl::StatusOr<Listing> Glob(const std::string& pattern,
                             const std::vector<std::string>& extensions,
                             const ListingProgress& progress = {});

// A name for the place that a pattern or path reads, from any working folder.
std::string AbsolutePath(const std::string& path);

}  // namespace shapeline::internal
