#include "shapeline/storage/http.h"

#include "shapeline/base/errors.h"
#include "shapeline/storage/internal/http/client.h"
#include "shapeline/storage/internal/http/remote_file.h"
#include "shapeline/storage/internal/http/secret_cache.h"

namespace shapeline {
namespace internal::http {
namespace {

constexpr int kMostRedirects = 10;

bool IsRedirect(int status) {
  return (status >= 301 && status <= 303) || status == 307 || status == 308;
}

absl::StatusOr<Url> RedirectTarget(const Url& url,
                                   const std::string& location) {
  absl::StatusOr<Url> target =
      ParseUrl(EscapeUrl(location.substr(0, location.find('#'))), &url);
  if (location.empty() || !target.ok()) {
    return absl::FailedPreconditionError(
        "the server redirects to something other than an http or https URL");
  }
  if (url.scheme == "https" && target->scheme != "https") {
    return absl::FailedPreconditionError(
        "the server redirects from https to http, which is not secure");
  }
  return target;
}

class Http final : public FileSystem,
                   public std::enable_shared_from_this<Http> {
 public:
  explicit Http(const HttpOptions& options)
      : options_(options),
        client_(options.ca_bundle, options.stall_timeout),
        secrets_([this] { return FetchHeaders(); }) {}

  absl::StatusOr<std::unique_ptr<RandomAccessFile>> Open(
      const std::string& path) override {
    return OpenRemoteFile(Getter(path));
  }

  absl::StatusOr<FileInfo> Stat(const std::string& path,
                                const std::stop_token& stop) override {
    return StatRemoteFile(Getter(path), stop);
  }

  absl::StatusOr<FolderListing> List(const std::string&,
                                     const std::stop_token&) override {
    return absl::UnimplementedError(
        "HTTP cannot list a folder: name the files with braces, as in "
        "train-{000..127}.tar, or in a manifest");
  }

 private:
  GetFile Getter(const std::string& path) {
    return [self = shared_from_this(), url = EscapeUrl(path)](
               const HttpHeaders& headers, const std::stop_token& stop) {
      return self->Follow(url, headers, stop);
    };
  }

  ResponseOr Follow(const std::string& first_url, const HttpHeaders& headers,
                    const std::stop_token& stop) {
    SL_ASSIGN_OR_RETURN(Url url, ParseUrl(first_url));
    for (int redirects = 0; redirects <= kMostRedirects; ++redirects) {
      SL_ASSIGN_OR_RETURN(auto response, Send(url, headers, stop));
      const int status = response->status();
      if (HasContent(status)) return response;
      // A body that is left unread costs the connection.
      response->Text(64 << 10, stop).IgnoreError();
      if (!IsRedirect(status))
        return ErrorOfStatus(status, Advice(status, url));
      SL_ASSIGN_OR_RETURN(url,
                          RedirectTarget(url, response->Header("location")));
    }
    return absl::FailedPreconditionError(
        Cat("the server redirects more than ", kMostRedirects, " times"));
  }

  // Adds the options' headers if they are for this origin.
  ResponseOr Send(const Url& url, const HttpHeaders& headers,
                  const std::stop_token& stop) {
    if (options_.headers.empty() && !options_.refresh_headers) {
      return client_.Get(url, headers, stop);
    }
    const absl::StatusOr<Url> owner = ParseUrl(options_.origin);
    if (!owner.ok() || owner->path != "/") {
      return Invalid(
          "HttpOptions has headers, so its origin must name the server that "
          "gets them, as in https://example.org, with no path");
    }
    if (owner->Origin() != url.Origin()) return client_.Get(url, headers, stop);

    const auto send = [&](const HttpHeaders& secrets) {
      HttpHeaders all = headers;
      all.insert(secrets.begin(), secrets.end());
      return client_.Get(url, all, stop);
    };
    SL_ASSIGN_OR_RETURN(const auto secrets, secrets_.Get(stop));
    SL_ASSIGN_OR_RETURN(auto response, send(*secrets));
    if (response->status() != 401 && response->status() != 403) return response;
    SL_ASSIGN_OR_RETURN(const auto fresh, secrets_.Get(stop, secrets));
    if (*fresh == *secrets) return response;
    return send(*fresh);
  }

  absl::StatusOr<HttpHeaders> FetchHeaders() const {
    HttpHeaders headers;
    if (options_.refresh_headers) {
      SL_ASSIGN_OR_RETURN(headers, options_.refresh_headers());
    }
    headers.insert(options_.headers.begin(), options_.headers.end());
    return headers;
  }

  static std::string Advice(int status, const Url& url) {
    if (status != 401 && status != 403) return "";
    return Cat(". Check the credentials for ", url.Origin(),
               url.text.find('?') == std::string::npos
                   ? ""
                   : ", and that the URL's signature has not expired");
  }

  HttpOptions options_;
  Client client_;
  SecretCache<HttpHeaders> secrets_;
};

}  // namespace
}  // namespace internal::http

std::shared_ptr<FileSystem> HttpFileSystem(const HttpOptions& options) {
  return std::make_shared<internal::http::Http>(options);
}

}  // namespace shapeline
