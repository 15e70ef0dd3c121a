// URLs. No error here quotes one, since it may hold a secret.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace shapeline::internal::http {

// An http or https URL, as libcurl parses it. So the host that we check is the
// one that it connects to.
struct Url {
  std::string text;
  std::string scheme;
  std::string host;  // In lower case. An IPv6 address has its brackets.
  std::string port;  // Empty if it is the scheme's own.
  std::string path;

  // As in a Host header.
  std::string Authority() const;
  std::string Origin() const { return scheme + "://" + Authority(); }
  bool IsLoopback() const;
};

// `text` may be relative to `base`, as a redirect's is.
absl::StatusOr<Url> ParseUrl(const std::string& text,
                             const Url* base = nullptr);

// Escapes what a URL cannot hold. Escapes that are there already stay.
std::string EscapeUrl(std::string_view url);

// Escapes all but letters, digits, "-._~" and the characters of `keep`.
std::string PercentEncode(std::string_view text, std::string_view keep = {});

// Undoes escapes, and reads `+` as a space.
std::string FormDecode(std::string_view text);

}  // namespace shapeline::internal::http
