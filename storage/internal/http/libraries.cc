#include "shapeline/storage/internal/http/libraries.h"

#include <dlfcn.h>

#include "shapeline/base/errors.h"

namespace shapeline::internal::http {
namespace {

absl::Status MissingLibrary(const char* file, const char* package) {
  const char* const cause = dlerror();
  return absl::FailedPreconditionError(
      Cat("reading this URL needs ", file, ": install the package ", package,
          " (", cause != nullptr ? cause : "it cannot be loaded", ")"));
}

// `older` is an earlier release's file, with the same calls. If neither loads,
// dlerror() says why `file` does not.
void* OpenEither(const char* file, const char* older) {
  constexpr int kMode = RTLD_NOW | RTLD_LOCAL;
  void* library = dlopen(file, kMode);
  if (library != nullptr || older == nullptr) return library;
  library = dlopen(older, kMode);
  return library != nullptr ? library : dlopen(file, kMode);
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define SL_HTTP_FIND_CALL(name)                                          \
  api.name = reinterpret_cast<decltype(&::name)>(dlsym(library, #name)); \
  found = found && api.name != nullptr;
#define SL_HTTP_LOAD(Api, CALLS, file, older, package)               \
  static Api api;                                                    \
  static const absl::Status& status = *new absl::Status([] {         \
    void* const library = OpenEither(file, older);                   \
    bool found = library != nullptr;                                 \
    if (found) {                                                     \
      CALLS(SL_HTTP_FIND_CALL)                                       \
    }                                                                \
    return found ? absl::OkStatus() : MissingLibrary(file, package); \
  }());                                                              \
  SL_RETURN_IF_ERROR(status)
// NOLINTEND(bugprone-macro-parentheses)

absl::StatusOr<const Curl*> LoadCurl() {
  SL_HTTP_LOAD(Curl, SL_CURL_CALLS, "libcurl.so.4", nullptr, "libcurl4");
  static const CURLcode started = api.curl_global_init(CURL_GLOBAL_DEFAULT);
  if (started != CURLE_OK) {
    return absl::InternalError(
        Cat("libcurl cannot start: ", api.curl_easy_strerror(started)));
  }
  return &api;
}

absl::StatusOr<const Crypto*> LoadCrypto() {
  SL_HTTP_LOAD(Crypto, SL_CRYPTO_CALLS, "libcrypto.so.3", "libcrypto.so.1.1",
               "libssl3");
  return &api;
}

absl::StatusOr<const Expat*> LoadExpat() {
  SL_HTTP_LOAD(Expat, SL_EXPAT_CALLS, "libexpat.so.1", nullptr, "libexpat1");
  return &api;
}

#undef SL_HTTP_LOAD
#undef SL_HTTP_FIND_CALL

}  // namespace shapeline::internal::http
