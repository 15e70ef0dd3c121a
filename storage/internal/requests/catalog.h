#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "shapeline/storage/options.h"

namespace shapeline::internal {

class Archive;

// A FileInfo in few bytes.
struct FileState {
  static FileState Of(const FileInfo& info);

  FileType type = FileType::kFile;
  int64_t size = -1;
  uint64_t version = 0;  // 0 if unknown.
};

// What a loader has learnt about files, or several that share a ListingCache.
// Thread-safe, and the child of a fork() may use it.
class Catalog {
 public:
  using ListingPtr = std::shared_ptr<const FolderListing>;
  using ArchivePtr = std::shared_ptr<const Archive>;

  // The one of the options' ListingCache, or a new one.
  static std::shared_ptr<Catalog> For(const StorageOptions& options);

  std::optional<FileState> FindState(std::string_view path) const;
  // Returns the first state that was added for the path.
  FileState AddState(std::string_view path, const FileState& state);

  ListingPtr FindListing(const std::string& folder) const;
  void AddListing(const std::string& folder, const ListingPtr& listing);

  // Of the threads that want one archive, one calls `open` and the others wait.
  // Only a failure that may pass is forgotten.
  absl::StatusOr<ArchivePtr> ArchiveAt(
      const std::string& path,
      absl::FunctionRef<absl::StatusOr<ArchivePtr>()> open);
  std::vector<ArchivePtr> Archives() const;

  // Returns the URL without its password and query, which are kept for requests
  // to `extent`: its first so many bytes. If that ends in a slash, they serve
  // all below it too.
  std::string HideSecrets(const std::string& url,
                          size_t extent = std::string::npos);
  std::string WithSecrets(const std::string& path) const;

 private:
  struct ArchiveSlot;

  absl::flat_hash_map<uint64_t, FileState> states_;  // By the path's hash.
  absl::flat_hash_map<std::string, ListingPtr> listings_;
  absl::flat_hash_map<std::string, std::shared_ptr<ArchiveSlot>> archives_;
  absl::flat_hash_map<std::string, std::string> users_;  // By origin.
  absl::flat_hash_map<std::string, std::string> queries_;
};

}  // namespace shapeline::internal
