// The libraries behind HTTP and S3. Each is loaded on first use, so that no
// user links them.
#pragma once

#include <curl/curl.h>
#include <expat.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "absl/status/statusor.h"

// These are also macros, which would rewrite a call through a pointer.
#undef curl_easy_setopt
#undef curl_easy_getinfo
#undef curl_multi_setopt

namespace shapeline::internal::http {

#define SL_CURL_CALLS(X)      \
  X(curl_global_init)         \
  X(curl_easy_init)           \
  X(curl_easy_setopt)         \
  X(curl_easy_getinfo)        \
  X(curl_easy_pause)          \
  X(curl_easy_cleanup)        \
  X(curl_easy_strerror)       \
  X(curl_multi_init)          \
  X(curl_multi_setopt)        \
  X(curl_multi_add_handle)    \
  X(curl_multi_remove_handle) \
  X(curl_multi_perform)       \
  X(curl_multi_info_read)     \
  X(curl_multi_poll)          \
  X(curl_multi_wakeup)        \
  X(curl_multi_cleanup)       \
  X(curl_slist_append)        \
  X(curl_slist_free_all)      \
  X(curl_url)                 \
  X(curl_url_set)             \
  X(curl_url_get)             \
  X(curl_url_cleanup)         \
  X(curl_free)

#define SL_CRYPTO_CALLS(X) X(EVP_Digest) X(EVP_sha256) X(HMAC)

#define SL_EXPAT_CALLS(X)        \
  X(XML_ParserCreate)            \
  X(XML_SetUserData)             \
  X(XML_SetElementHandler)       \
  X(XML_SetCharacterDataHandler) \
  X(XML_Parse)                   \
  X(XML_ParserFree)

// NOLINTBEGIN(bugprone-macro-parentheses,readability-identifier-naming)
#define SL_HTTP_DECLARE_CALL(name) decltype(&::name) name = nullptr;
struct Curl {
  SL_CURL_CALLS(SL_HTTP_DECLARE_CALL)
};
struct Crypto {
  SL_CRYPTO_CALLS(SL_HTTP_DECLARE_CALL)
};
struct Expat {
  SL_EXPAT_CALLS(SL_HTTP_DECLARE_CALL)
};
#undef SL_HTTP_DECLARE_CALL
// NOLINTEND(bugprone-macro-parentheses,readability-identifier-naming)

// An error names the package to install.
absl::StatusOr<const Curl*> LoadCurl();
absl::StatusOr<const Crypto*> LoadCrypto();
absl::StatusOr<const Expat*> LoadExpat();

}  // namespace shapeline::internal::http
