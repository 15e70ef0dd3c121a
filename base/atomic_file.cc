#include "shapeline/base/atomic_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <string>

#include "shapeline/base/errors.h"

namespace shapeline::internal {
namespace {

// Without this, a power cut may undo a rename. Some folders cannot be opened
// for reading, and some file systems cannot flush one.
absl::Status FlushParentFolder(const std::filesystem::path& path) {
  const int folder =
      open(path.has_parent_path() ? path.parent_path().c_str() : ".",
           O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return absl::OkStatus();
  const int error = fsync(folder) == 0 ? 0 : errno;
  close(folder);
  if (error != EIO && error != ENOSPC && error != EDQUOT)
    return absl::OkStatus();
  return absl::ErrnoToStatus(
      error, Cat("cannot flush the folder of ", Quote(path.string())));
}

}  // namespace

absl::Status WriteAtomically(const std::filesystem::path& path,
                             absl::Span<const std::string_view> pieces) {
  // Process ids alone repeat across the hosts that share a folder.
  const std::string draft =
      Cat(path.string(), ".part-", getpid(), '-', std::random_device()());
  std::FILE* file = std::fopen(draft.c_str(), "wbxe");
  bool written = file != nullptr;
  for (std::string_view piece : pieces) {
    written =
        written && (piece.empty() ||
                    std::fwrite(piece.data(), piece.size(), 1, file) == 1);
  }
  written = written && std::fflush(file) == 0 && fsync(fileno(file)) == 0;
  if (file != nullptr) written = std::fclose(file) == 0 && written;
  if (written && std::rename(draft.c_str(), path.c_str()) == 0) {
    return FlushParentFolder(path);
  }
  const int error = errno;
  std::remove(draft.c_str());
  return absl::ErrnoToStatus(error, Cat("cannot write ", Quote(path.string())));
}

}  // namespace shapeline::internal
