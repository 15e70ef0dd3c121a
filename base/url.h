#pragma once

#include <string>
#include <string_view>

namespace shapeline::internal {

// What comes before "://"; empty for a local path.
std::string_view SchemeOf(std::string_view path);

// End to end, they are the path. The second and the last may be secret.
struct UrlParts {
  std::string_view scheme;    // With its "://".
  std::string_view user;      // With its "@".
  std::string_view location;  // The host and the path.
  std::string_view query;     // With its "?". Only HTTP has one.
};
UrlParts SplitUrl(std::string_view path);

// Without the parts that may be secret.
std::string Redacted(std::string_view path);

}  // namespace shapeline::internal
