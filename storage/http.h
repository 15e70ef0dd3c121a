// Files at http:// and https:// URLs. They work with no setup: make one of
// these only to give options. libcurl is loaded by the first request.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "shapeline/storage/file_system.h"

namespace shapeline {

// Values by name, as {{"Authorization", "Bearer ..."}}.
using HttpHeaders = std::map<std::string, std::string>;

struct HttpOptions {
  // The scheme, host and port that get the headers below, as
  // "https://example.org". No other gets them, even by a redirect.
  std::string origin = {};
  HttpHeaders headers = {};
  // Gives more headers, such as a token that expires. One thread calls it
  // before the first request, and again when `origin` answers 401 or 403.
  std::function<absl::StatusOr<HttpHeaders>()> refresh_headers = {};

  // A PEM file of the certificate authorities to trust. By default
  // $CURL_CA_BUNDLE, $SSL_CERT_FILE, $REQUESTS_CA_BUNDLE or the system's.
  std::string ca_bundle = {};
  // A request that receives nothing for this long is given up, and tried again.
  std::chrono::milliseconds stall_timeout = std::chrono::seconds(30);
};

// In a URL's path, spaces, `#` and non-ASCII letters stand for themselves, and
// %XX is an escape. A query is sent unchanged. HTTP has no listings.
std::shared_ptr<FileSystem> HttpFileSystem(const HttpOptions& options = {});

}  // namespace shapeline
