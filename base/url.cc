#include "shapeline/base/url.h"

#include "absl/strings/ascii.h"

namespace shapeline::internal {

std::string_view SchemeOf(std::string_view path) {
  size_t size = 0;
  while (size < path.size() && (absl::ascii_isalnum(path[size]) ||
                                path[size] == '+' || path[size] == '-')) {
    ++size;
  }
  return path.substr(0, path.substr(size).starts_with("://") ? size : 0);
}

UrlParts SplitUrl(std::string_view path) {
  const std::string scheme = absl::AsciiStrToLower(std::string(SchemeOf(path)));
  if (scheme.empty()) return {{}, {}, path, {}};
  const bool http = scheme == "http" || scheme == "https";
  UrlParts parts = {path.substr(0, scheme.size() + 3), {}, {}, {}};
  path.remove_prefix(parts.scheme.size());
  const std::string_view authority =
      path.substr(0, path.find_first_of(http ? "/?" : "/"));
  parts.user = authority.substr(0, authority.rfind('@') + 1);
  // Other schemes put a container's name there.
  if (!http && parts.user.find(':') == std::string_view::npos) parts.user = {};
  path.remove_prefix(parts.user.size());
  parts.location = path.substr(0, http ? path.find('?') : path.size());
  parts.query = path.substr(parts.location.size());
  return parts;
}

std::string Redacted(std::string_view path) {
  const UrlParts parts = SplitUrl(path);
  return std::string(parts.scheme).append(parts.location);
}

}  // namespace shapeline::internal
