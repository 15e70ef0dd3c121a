#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "shapeline/storage/internal/archive/member_table.h"
#include "shapeline/storage/internal/byte_source.h"
#include "shapeline/storage/internal/requests/client.h"

namespace shapeline::internal {

// Whether the name ends as an archive's does, even one that cannot be read.
bool HasArchiveExtension(std::string_view name);
std::string_view WithoutArchiveExtension(std::string_view name);
std::vector<std::string> ArchiveExtensions();

// A tar or zip file's directory. Immutable.
class Archive {
 public:
  // A gzipped tar allows no seeking, so it is held in memory.
  static constexpr int64_t kMostUnpackedBytes = int64_t{256} << 20;

  struct Opening {
    std::shared_ptr<Client> client;
    // Where directories that took a walk are kept. Empty for nowhere.
    std::string index_cache;
    // What is left of kMostUnpackedBytes.
    std::atomic<int64_t>& room;
    bool use_sidecar = true;
  };

  // Its errors name the archive.
  static absl::StatusOr<std::shared_ptr<const Archive>> Open(
      const std::string& path, const FileState& state, const Opening& opening);

  const std::string& path() const { return path_; }
  const FileState& state() const { return state_; }
  const MemberTable& members() const { return members_; }
  bool in_memory() const { return unpacked_ != nullptr; }
  bool has_sidecar() const { return has_sidecar_; }
  uint64_t sidecar_hash() const { return sidecar_hash_; }
  // Why the sidecar that it has was not used, if so.
  const absl::Status& sidecar_error() const { return sidecar_error_; }

  absl::StatusOr<std::unique_ptr<ByteSource>> OpenMember(
      const std::shared_ptr<Client>& client, const Member& member) const;

  // `folder` is empty, or ends in a slash.
  FolderListing List(std::string_view folder) const;

 private:
  absl::Status ReadDirectory(const Opening& opening);
  absl::Status TrySidecar(const Opening& opening, const std::string& path);
  absl::Status CheckNothingAppended(const Opening& opening) const;
  absl::Status Walk(const Opening& opening);
  absl::Status Unpack(ByteSource& file, std::atomic<int64_t>& room);

  std::string path_;
  FileState state_;
  MemberTable members_;
  std::shared_ptr<const std::string> unpacked_;
  bool has_sidecar_ = false;
  uint64_t sidecar_hash_ = 0;
  absl::Status sidecar_error_;
};

}  // namespace shapeline::internal
