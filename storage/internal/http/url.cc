#include "shapeline/storage/internal/http/url.h"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>
#include <memory>

#include "absl/strings/ascii.h"
#include "shapeline/base/errors.h"
#include "shapeline/storage/internal/http/libraries.h"

namespace shapeline::internal::http {
namespace {

bool StartsWithEscape(std::string_view text) {
  return text.size() >= 3 && text[0] == '%' && absl::ascii_isxdigit(text[1]) &&
         absl::ascii_isxdigit(text[2]);
}

}  // namespace

std::string Url::Authority() const {
  return port.empty() ? host : host + ':' + port;
}

bool Url::IsLoopback() const {
  in_addr address = {};
  return host == "localhost" || host.ends_with(".localhost") ||
         host == "[::1]" ||
         (host.starts_with("127.") &&
          inet_pton(AF_INET, host.c_str(), &address) == 1);
}

absl::StatusOr<Url> ParseUrl(const std::string& text, const Url* base) {
  SL_ASSIGN_OR_RETURN(const Curl* const curl, LoadCurl());
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl->curl_url(),
                                                        curl->curl_url_cleanup);
  const auto set = [&](const std::string& url) {
    return url.find('\0') == std::string::npos &&
           curl->curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) ==
               CURLUE_OK;
  };
  const auto get = [&](CURLUPart which) {
    char* part = nullptr;
    curl->curl_url_get(parsed.get(), which, &part, CURLU_NO_DEFAULT_PORT);
    std::string copy = part != nullptr ? part : "";
    curl->curl_free(part);
    return copy;
  };
  if ((base == nullptr || set(base->text)) && set(text)) {
    Url url = {get(CURLUPART_URL), get(CURLUPART_SCHEME),
               absl::AsciiStrToLower(get(CURLUPART_HOST)), get(CURLUPART_PORT),
               get(CURLUPART_PATH)};
    if (url.scheme == "http" || url.scheme == "https") return url;
  }
  return Invalid("it is not a valid http or https URL");
}

std::string EscapeUrl(std::string_view url) {
  const size_t query = std::min(url.find('?'), url.size());
  const size_t scheme = url.substr(0, query).find("://");
  const size_t path = scheme == std::string_view::npos
                          ? 0
                          : std::min(url.find('/', scheme + 3), query);
  std::string escaped(url.substr(0, path));
  for (size_t i = path; i < url.size(); ++i) {
    if (StartsWithEscape(url.substr(i)) ||
        (i >= query && absl::ascii_isgraph(url[i]))) {
      escaped += url[i];
    } else {
      escaped += PercentEncode(url.substr(i, 1), "/!$&'()*+,;=:@");
    }
  }
  return escaped;
}

std::string PercentEncode(std::string_view text, std::string_view keep) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string encoded;
  for (const char letter : text) {
    if (absl::ascii_isalnum(letter) || letter == '-' || letter == '.' ||
        letter == '_' || letter == '~' ||
        keep.find(letter) != std::string_view::npos) {
      encoded += letter;
    } else {
      const auto byte = static_cast<unsigned char>(letter);
      encoded += {'%', kDigits[byte >> 4], kDigits[byte & 15]};
    }
  }
  return encoded;
}

std::string FormDecode(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    unsigned char byte = text[0] == '+' ? ' ' : text[0];
    const bool escaped = StartsWithEscape(text);
    if (escaped) std::from_chars(text.data() + 1, text.data() + 3, byte, 16);
    decoded += static_cast<char>(byte);
    text.remove_prefix(escaped ? 3 : 1);
  }
  return decoded;
}

}  // namespace shapeline::internal::http
