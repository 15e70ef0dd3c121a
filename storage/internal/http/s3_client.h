// Signed GET requests to S3.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "shapeline/storage/internal/http/client.h"
#include "shapeline/storage/internal/http/secret_cache.h"
#include "shapeline/storage/s3.h"

namespace shapeline::internal::http {

struct S3Path {
  std::string bucket;
  std::string key;
};

// Any number of threads may use it.
class S3Client {
 public:
  // `options` are from CompleteS3Options.
  explicit S3Client(S3Options options);

  // `query` is as in S3Request. A response has a status of HasContent. It asks
  // again only with fresh credentials, or in the bucket's own region.
  ResponseOr Get(const S3Path& path, const std::string& query,
                 const HttpHeaders& headers, const std::stop_token& stop);

 private:
  // Of the buckets that are not in the options' region.
  struct Regions {
    std::mutex mutex;
    std::map<std::string, std::string> by_bucket;
  };

  std::string RegionOf(const std::string& bucket);
  void SetRegion(const std::string& bucket, const std::string& region);

  S3Options options_;
  Client client_;
  SecretCache<S3Credentials> credentials_;
  PerProcess<Regions> regions_;
};

}  // namespace shapeline::internal::http
