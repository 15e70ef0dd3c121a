// Where S3 requests go, and who signs them: from the options, and the variables
// and shared files of the AWS tools. Nothing here uses the network.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "shapeline/storage/internal/http/url.h"
#include "shapeline/storage/s3.h"

namespace shapeline::internal::http {

// Fills in the endpoint, the region, the addressing and the CA bundle.
absl::StatusOr<S3Options> CompleteS3Options(S3Options options);

// They are empty if requests are not to be signed.
absl::StatusOr<S3Credentials> FindCredentials(const S3Options& options);

// Whether `text` can be one label of a host's name, as a region must.
bool IsHostLabel(std::string_view text);

// The address of `key`, which is empty for the bucket itself. Whatever the
// names hold, its host is the endpoint's or one label below that.
absl::StatusOr<Url> ObjectUrl(const S3Options& options,
                              const std::string& region,
                              const std::string& bucket,
                              const std::string& key);

}  // namespace shapeline::internal::http
