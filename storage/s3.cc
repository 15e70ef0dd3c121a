#include "shapeline/storage/s3.h"

#include <condition_variable>
#include <set>

#include "shapeline/base/errors.h"
#include "shapeline/storage/internal/http/remote_file.h"
#include "shapeline/storage/internal/http/s3_client.h"
#include "shapeline/storage/internal/http/s3_config.h"
#include "shapeline/storage/internal/http/s3_xml.h"

namespace shapeline {
namespace internal::http {
namespace {

// A thousand keys of 1,024 bytes, all escaped, take a fifth of this.
constexpr size_t kMostPageBytes = 16 << 20;
constexpr int kMostPageRetries = 6;

// Any scheme will do, so that two endpoints can each have their own.
S3Path SplitS3Path(std::string_view path) {
  if (const size_t scheme = path.find("://"); scheme != path.npos) {
    path.remove_prefix(scheme + 3);
  }
  const size_t slash = path.find('/');
  return {std::string(path.substr(0, slash)),
          std::string(slash == path.npos ? "" : path.substr(slash + 1))};
}

absl::StatusOr<ListingPage> GetPage(S3Client& client, const S3Path& folder,
                                    const std::string& token, int most_keys,
                                    const std::stop_token& stop) {
  const std::string query = Cat(
      token.empty() ? "" : "continuation-token=" + PercentEncode(token) + '&',
      "delimiter=%2F&encoding-type=url&list-type=2&max-keys=", most_keys,
      "&prefix=", PercentEncode(folder.key));
  SL_ASSIGN_OR_RETURN(const auto response,
                      client.Get({folder.bucket, ""}, query, {}, stop));
  SL_ASSIGN_OR_RETURN(const std::string xml,
                      response->Text(kMostPageBytes, stop));
  return ParseListingPage(xml);
}

// The caller's retry starts a listing anew, so a long one might never end. A
// page after the first is therefore retried here.
absl::StatusOr<ListingPage> GetPageOfListing(S3Client& client,
                                             const S3Path& folder,
                                             const std::string& token,
                                             const std::stop_token& stop) {
  for (int retries = 0;; ++retries) {
    auto page = GetPage(client, folder, token, 1000, stop);
    if (token.empty() || retries == kMostPageRetries ||
        !(absl::IsUnavailable(page.status()) ||
          absl::IsDeadlineExceeded(page.status()))) {
      return page;
    }
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(
        lock, stop, std::chrono::milliseconds(25 << retries),
        [] { return false; });
  }
}

class S3 final : public FileSystem {
 public:
  explicit S3(S3Options options) : options_(std::move(options)) {}

  absl::StatusOr<std::unique_ptr<RandomAccessFile>> Open(
      const std::string& path) override {
    SL_ASSIGN_OR_RETURN(const auto client, SharedClient());
    const S3Path object = SplitS3Path(path);
    if (object.key.empty()) {
      return absl::NotFoundError("it is a bucket, not an object");
    }
    return OpenRemoteFile(Getter(client, object));
  }

  absl::StatusOr<FileInfo> Stat(const std::string& path,
                                const std::stop_token& stop) override {
    SL_ASSIGN_OR_RETURN(const auto client, SharedClient());
    const S3Path object = SplitS3Path(path);
    if (object.key.empty()) {
      SL_RETURN_IF_ERROR(GetPage(*client, object, "", 1, stop).status());
      return FileInfo{FileType::kFolder};
    }
    absl::StatusOr<FileInfo> info =
        StatRemoteFile(Getter(client, object), stop);
    // A user who may list only some prefixes gets 403 for a missing key.
    if (!absl::IsNotFound(info.status()) &&
        !absl::IsPermissionDenied(info.status())) {
      return info;
    }
    const absl::StatusOr<ListingPage> page =
        GetPage(*client, {object.bucket, object.key + '/'}, "", 1, stop);
    if (absl::IsPermissionDenied(page.status())) return info;
    SL_RETURN_IF_ERROR(page.status());
    if (page->entries.empty() && page->next_token.empty()) return info;
    return FileInfo{FileType::kFolder};
  }

  absl::StatusOr<FolderListing> List(const std::string& path,
                                     const std::stop_token& stop) override {
    SL_ASSIGN_OR_RETURN(const auto client, SharedClient());
    const S3Path folder = SplitS3Path(path);
    FolderListing listing;
    bool exists = folder.key.empty();
    std::set<std::string> tokens;
    std::string token;
    do {
      if (!tokens.insert(token).second) {
        return absl::FailedPreconditionError(
            "the server's listing repeats a page, and would never end");
      }
      SL_ASSIGN_OR_RETURN(ListingPage page,
                          GetPageOfListing(*client, folder, token, stop));
      for (FolderEntry& entry : page.entries) {
        exists = true;
        // Consoles mark a folder with an empty object of its name.
        if (entry.name == folder.key) continue;
        if (entry.name.ends_with('/')) {
          entry.name.pop_back();
          entry.info = {FileType::kFolder};
        }
        if (!entry.name.starts_with(folder.key) ||
            entry.name.find('/', folder.key.size()) != std::string::npos) {
          return absl::FailedPreconditionError(
              "the server lists a key that is not directly in the folder");
        }
        entry.name.erase(0, folder.key.size());
        listing.entries.push_back(std::move(entry));
      }
      token = std::move(page.next_token);
    } while (!token.empty());
    if (!exists) return absl::NotFoundError("no key has this prefix");
    return listing;
  }

 private:
  struct LazyClient {
    std::mutex mutex;
    std::shared_ptr<S3Client> client;
  };

  static GetFile Getter(const std::shared_ptr<S3Client>& client,
                        const S3Path& object) {
    return [client, object](const HttpHeaders& headers,
                            const std::stop_token& stop) {
      return client->Get(object, "", headers, stop);
    };
  }

  // The environment and the shared files are read on first use.
  absl::StatusOr<std::shared_ptr<S3Client>> SharedClient() {
    LazyClient& lazy = lazy_.get();
    const std::lock_guard lock(lazy.mutex);
    if (lazy.client == nullptr) {
      SL_ASSIGN_OR_RETURN(S3Options complete, CompleteS3Options(options_));
      lazy.client = std::make_shared<S3Client>(std::move(complete));
    }
    return lazy.client;
  }

  S3Options options_;
  PerProcess<LazyClient> lazy_;
};

}  // namespace
}  // namespace internal::http

std::shared_ptr<FileSystem> S3FileSystem(const S3Options& options) {
  return std::make_shared<internal::http::S3>(options);
}

}  // namespace shapeline
