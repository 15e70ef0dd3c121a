// AWS Signature Version 4, for a GET request to S3. libcurl 7.88 can sign too,
// but does so wrongly for some keys and queries.
#pragma once

#include <ctime>
#include <string>

#include "absl/status/statusor.h"
#include "shapeline/storage/http.h"
#include "shapeline/storage/s3.h"

namespace shapeline::internal::http {

struct S3Request {
  std::string authority = {};
  // Both are encoded by PercentEncode, and the query is sorted by name.
  std::string path = {};
  std::string query = {};
  HttpHeaders headers = {};
};

// All headers to send: the request's, the host, the time and the signature.
absl::StatusOr<HttpHeaders> Sign(const S3Request& request,
                                 const S3Credentials& credentials,
                                 const std::string& region, std::time_t time);

}  // namespace shapeline::internal::http
