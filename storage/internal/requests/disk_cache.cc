#include "shapeline/storage/internal/requests/disk_cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <string_view>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_format.h"
#include "shapeline/base/hash.h"
#include "shapeline/base/prune_folder.h"

namespace shapeline::internal {
namespace {

// A block's file ends with it. So a torn write needs no flush to be noticed.
uint64_t BlockChecksum(uint64_t key, absl::Span<const std::byte> block) {
  return HashOf(key,
                std::string_view(reinterpret_cast<const char*>(block.data()),
                                 block.size()));
}

}  // namespace

bool DiskCache::Read(uint64_t key, absl::Span<std::byte> out) const {
  const int file = open(PathOf(key).c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
  if (file < 0) return false;
  uint64_t checksum = 0;
  const std::array<iovec, 2> pieces = {
      {{out.data(), out.size()}, {&checksum, sizeof(checksum)}}};
  const ssize_t got = readv(file, pieces.data(), pieces.size());
  futimens(file, nullptr);  // For PruneFolder.
  close(file);
  return got == std::ssize(out) + ssize_t{sizeof(checksum)} &&
         checksum == BlockChecksum(key, out);
}

void DiskCache::Write(uint64_t key, absl::Span<const std::byte> block) const {
  uint64_t checksum = BlockChecksum(key, block);
  const int64_t size = std::ssize(block) + int64_t{sizeof(checksum)};
  if (size > most_bytes_) return;
  const std::filesystem::path path = PathOf(key);
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);

  // All writers keep the total in one file, and hold its lock while they write.
  constexpr int kFlags = O_CREAT | O_CLOEXEC | O_NOFOLLOW;
  const int total_file =
      open((folder_ / "shapeline-total").c_str(), O_RDWR | kFlags, 0666);
  if (total_file < 0) return;
  const absl::Cleanup unlocking = [total_file] {
    flock(total_file, LOCK_UN);  // A forked child may share the descriptor.
    close(total_file);
  };
  if (flock(total_file, LOCK_EX) != 0) return;
  int64_t total = 0;
  if (pread(total_file, &total, sizeof(total), 0) != sizeof(total) ||
      total < 0 || total > most_bytes_ - size) {
    // Going well below the limit makes this rare.
    total = PruneFolder(folder_, ".block", (most_bytes_ - size) / 8 * 7);
  }
  total += size;
  if (pwrite(total_file, &total, sizeof(total), 0) != sizeof(total)) return;
  const int file = open(path.c_str(), O_WRONLY | kFlags, 0666);
  if (file < 0) return;
  const std::array<iovec, 2> pieces = {
      {{const_cast<std::byte*>(block.data()), block.size()},
       {&checksum, sizeof(checksum)}}};
  if (writev(file, pieces.data(), pieces.size()) != size) unlink(path.c_str());
  close(file);
}

std::filesystem::path DiskCache::PathOf(uint64_t key) const {
  return folder_ / absl::StrFormat("%02x/%016x.block", key >> 56, key);
}

}  // namespace shapeline::internal
