// The interface between Shapeline and the places where corpora live. To add
// one, implement it and name its scheme in StorageOptions::file_systems.
//
// Keep an implementation plain. The library buffers, reads ahead, retries,
// caches, expands patterns and opens archives on top of it.
//
// Errors need only give the cause, and their code says what happens next:
//
//   kNotFound                        The record that needs the file is bad.
//   kUnavailable, kDeadlineExceeded  The call is tried again, with back-off.
//   Any other, or an exception       The run ends, whatever skip_bad says.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace shapeline {

enum class FileType : uint8_t {
  kFile,
  kFolder,
  kOther,    // Such as a pipe or a device.
  kUnknown,  // Only in a listing, as for a link. Stat is then asked.
};

struct FileInfo {
  FileType type = FileType::kFile;
  // In bytes. A listing may leave it at -1, and `version` empty.
  int64_t size = -1;
  // Any text that changes whenever the contents do, such as an ETag. Stat, List
  // and Read must agree on it. If it is empty, nothing of the file is cached.
  std::string version = {};
};

struct FolderEntry {
  std::string name = {};  // Without a slash.
  FileInfo info = {};
};

struct FolderListing {
  std::vector<FolderEntry> entries = {};  // In any order.
  // Where links can make a loop: a text that is the same for all paths that
  // lead to this folder.
  std::string id = {};
};

struct ReadResult {
  // It may be fewer than were asked for, as when a connection breaks, and the
  // library then asks for the rest. 0 means the end of the file.
  int64_t bytes = 0;
  // Of the whole file, if the read has shown it. Otherwise Stat is asked.
  std::optional<FileInfo> info = {};
};

// One thread at a time uses it, and drops it after an error.
class RandomAccessFile {
 public:
  virtual ~RandomAccessFile() = default;

  // `out` is not empty, and may reach past the end of the file.
  virtual absl::StatusOr<ReadResult> Read(int64_t offset,
                                          absl::Span<std::byte> out,
                                          const std::stop_token& stop) = 0;
};

// Hundreds of threads may call it at once. A path is whole, with its scheme. A
// call that waits should return kCancelled soon after `stop` is requested.
class FileSystem {
 public:
  virtual ~FileSystem() = default;

  // It need not check that the file exists, if that would cost a request.
  virtual absl::StatusOr<std::unique_ptr<RandomAccessFile>> Open(
      const std::string& path) = 0;

  // Follows links. `path` has no closing slash.
  virtual absl::StatusOr<FileInfo> Stat(const std::string& path,
                                        const std::stop_token& stop) = 0;

  // What is directly in `folder`, which ends in a slash. Without listings, give
  // kUnimplemented: paths and brace patterns still work.
  virtual absl::StatusOr<FolderListing> List(const std::string& folder,
                                             const std::stop_token& stop) = 0;
};

// The one for paths without a scheme. Tests can wrap it to inject faults.
std::shared_ptr<FileSystem> LocalFileSystem();

}  // namespace shapeline
