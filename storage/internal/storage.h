#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shapeline/storage/internal/archive/archive.h"
#include "shapeline/storage/internal/requests/client.h"
#include "shapeline/storage/internal/requests/file_range.h"
#include "shapeline/storage/internal/requests/scope.h"

namespace shapeline::internal {

// All the files that one loader can name. An archive is a folder where a path
// goes on below it. It is thread-safe, and is called within a StorageScope of
// its own.
class Storage {
 public:
  // Archives' directories are kept in `index_cache`, unless that is empty.
  explicit Storage(StorageOptions options, std::string index_cache = {});

  // That of the current scope, which must exist.
  static Storage& Current() { return *StorageScope::Current()->storage(); }

  Client& client() const { return *client_; }

  absl::StatusOr<std::unique_ptr<ByteSource>> Open(const std::string& path);

  // With a closing slash, an archive is a folder.
  absl::StatusOr<FileState> Stat(const std::string& path);
  absl::StatusOr<Catalog::ListingPtr> List(const std::string& folder);

  // Null if it is a folder.
  absl::StatusOr<Catalog::ArchivePtr> OpenArchive(const std::string& path);

  // The file that holds the bytes: the archive of a member, or else `path`.
  std::string ContainerOf(const std::string& path);

  // A hash that changes when that file is written, replaced, created or
  // removed, and is never the same where that could not be noticed.
  uint64_t Stamp(const std::string& path);
  // The same, but nothing where a change could not be noticed.
  std::optional<uint64_t> FindStamp(const std::string& path);

  // Where the range is in that file. Nothing if there is nothing to fetch.
  std::optional<FileRange> Locate(FileRange range);

  // The file's entry in a sidecar, or null if that has no facts for it. It
  // lives until this thread's next call of any method.
  const Member* FindFacts(const std::string& path);

  // Whether this is a loader's Open. Only then may a sidecar's copy of a text
  // stand in for it: loading reads the member, which checks the sidecar.
  bool measuring() const { return measuring_; }
  void set_measuring(bool measuring) { measuring_ = measuring; }

  // For writing them anew. Call it first.
  void IgnoreSidecars() { use_sidecars_ = false; }

  // A path or pattern as it may go into records, messages and indexes. Requests
  // for what it names get its password and query back.
  std::string HideSecrets(const std::string& path);

  // The same for a folder or archive, which gets a closing slash.
  std::string AsFolder(const std::string& path);

  // About the archives that have been opened.
  std::vector<std::string> Warnings() const;

 private:
  struct Bookmark;
  // Both are null outside archives.
  struct Place {
    const Archive* archive = nullptr;
    Bookmark* bookmark = nullptr;
    std::string_view name = {};
  };

  absl::StatusOr<Place> Resolve(const std::string& path);
  // `client_`, with a count of owners that threads do not contend for.
  const std::shared_ptr<Client>& ScopesClient() const;

  const std::shared_ptr<Client> client_;
  const std::string index_cache_;
  std::atomic<int64_t> unpacking_room_ = Archive::kMostUnpackedBytes;
  std::atomic<bool> measuring_ = false;
  bool use_sidecars_ = true;
};

// The current scope, or while it lives, one with the default options.
class DefaultStorageScope {
 public:
  DefaultStorageScope() {
    if (StorageScope::Current() != nullptr) return;
    scope_.emplace(std::make_shared<Storage>(StorageOptions()));
  }

 private:
  std::optional<StorageScope> scope_;
};

}  // namespace shapeline::internal
