#include "shapeline/storage/internal/requests/catalog.h"

#include <pthread.h>

#include <mutex>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/base/fork.h"
#include "shapeline/base/hash.h"
#include "shapeline/base/url.h"

namespace shapeline {
namespace internal {
namespace {

// Read-ahead goes on between epochs, when a fork() is allowed. One mutex for
// all catalogs can be held across that.
std::unique_lock<std::mutex> LockCatalogs() {
  static std::mutex mutex;
  [[maybe_unused]] static const int registered = pthread_atfork(
      [] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  return std::unique_lock(mutex);
}

std::string OriginOf(const UrlParts& parts) {
  return std::string(parts.scheme)
      .append(parts.location.substr(0, parts.location.find('/')));
}

}  // namespace

FileState FileState::Of(const FileInfo& info) {
  return {info.type, info.size,
          info.version.empty() ? 0 : HashBytes(info.version)};
}

struct Catalog::ArchiveSlot {
  ForkDetector process;
  std::mutex opening;
  // Set under both locks.
  std::optional<absl::StatusOr<ArchivePtr>> archive;
};

std::shared_ptr<Catalog> Catalog::For(const StorageOptions& options) {
  return options.listing_cache ? options.listing_cache->catalog_
                               : std::make_shared<Catalog>();
}

std::optional<FileState> Catalog::FindState(std::string_view path) const {
  const uint64_t key = HashBytes(path);
  const auto lock = LockCatalogs();
  const auto found = states_.find(key);
  if (found == states_.end()) return std::nullopt;
  return found->second;
}

FileState Catalog::AddState(std::string_view path, const FileState& state) {
  const uint64_t key = HashBytes(path);
  const auto lock = LockCatalogs();
  return states_.try_emplace(key, state).first->second;
}

Catalog::ListingPtr Catalog::FindListing(const std::string& folder) const {
  const auto lock = LockCatalogs();
  const auto found = listings_.find(folder);
  return found != listings_.end() ? found->second : nullptr;
}

void Catalog::AddListing(const std::string& folder, const ListingPtr& listing) {
  const auto lock = LockCatalogs();
  listings_.try_emplace(folder, listing);
}

absl::StatusOr<Catalog::ArchivePtr> Catalog::ArchiveAt(
    const std::string& path,
    absl::FunctionRef<absl::StatusOr<ArchivePtr>()> open) {
  auto lock = LockCatalogs();
  std::shared_ptr<ArchiveSlot>& known = archives_[path];
  if (known != nullptr) {
    if (const auto& opened = known->archive) return *opened;
  }
  if (known == nullptr || known->process.forked()) {
    known = std::make_shared<ArchiveSlot>();
  }
  const std::shared_ptr<ArchiveSlot> slot = known;
  lock.unlock();
  const std::lock_guard opening(slot->opening);
  if (const auto& opened = slot->archive) return *opened;
  absl::StatusOr<ArchivePtr> archive = open();
  if (IsFatal(archive.status())) return archive;
  lock.lock();
  return slot->archive.emplace(std::move(archive));
}

std::vector<Catalog::ArchivePtr> Catalog::Archives() const {
  std::vector<ArchivePtr> archives;
  const auto lock = LockCatalogs();
  for (const auto& [path, slot] : archives_) {
    const auto& found = slot->archive;
    if (found && found->ok() && **found != nullptr) archives.push_back(**found);
  }
  return archives;
}

std::string Catalog::HideSecrets(const std::string& url, size_t extent) {
  const UrlParts parts = SplitUrl(url);
  if (parts.user.empty() && parts.query.empty()) return url;
  std::string clean = Redacted(url);
  const auto lock = LockCatalogs();
  if (!parts.user.empty()) users_[OriginOf(parts)] = parts.user;
  if (parts.query.empty()) return clean;
  const std::string key = clean.substr(0, extent);
  if (queries_.try_emplace(key, parts.query).first->second == parts.query) {
    return clean;
  }
  // Only the query tells the two files apart, as in "download?id=2".
  const std::string distinct =
      Cat(clean, '#', std::hex, HashBytes(parts.query));
  if (key != clean) queries_[key] = parts.query;
  if (key == clean) queries_[distinct] = parts.query;
  return key == clean ? distinct : clean;
}

std::string Catalog::WithSecrets(const std::string& path) const {
  const UrlParts parts = SplitUrl(path);
  if (!parts.user.empty() || !parts.query.empty()) return path;
  const auto lock = LockCatalogs();
  std::string url(parts.scheme);
  if (const auto user = users_.find(OriginOf(parts)); user != users_.end()) {
    url += user->second;
  }
  if (const auto own = queries_.find(path); own != queries_.end()) {
    return url.append(parts.location.substr(0, parts.location.rfind('#')))
        .append(own->second);
  }
  url += parts.location;
  for (std::string folder = path + '/';
       !queries_.empty() && folder.size() > parts.scheme.size();
       folder.resize(folder.rfind('/', folder.size() - 2) + 1)) {
    const auto shared = queries_.find(folder);
    if (shared != queries_.end()) return url + shared->second;
  }
  return url;
}

}  // namespace internal

ListingCache::ListingCache()
    : catalog_(std::make_shared<internal::Catalog>()) {}

}  // namespace shapeline
