// The two documents that S3 answers with.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/storage/file_system.h"

namespace shapeline::internal::http {

// A page of ListObjectsV2.
struct ListingPage {
  // Named by their whole keys. A common prefix is a folder, and keeps its
  // slash.
  std::vector<FolderEntry> entries;
  std::string next_token;  // Empty on the last page.
};

absl::StatusOr<ListingPage> ParseListingPage(std::string_view xml);

struct S3Error {
  std::string code;
  std::string region;
};

// What is not there stays empty. The rest of the body is dropped, since it
// repeats the request with its credentials.
S3Error ParseS3Error(std::string_view xml);

}  // namespace shapeline::internal::http
