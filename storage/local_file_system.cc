#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <ctime>
#include <filesystem>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "shapeline/base/errors.h"
#include "shapeline/base/hash.h"
#include "shapeline/storage/file_system.h"

namespace shapeline {
namespace internal {
namespace {

using std::chrono::milliseconds;
using std::chrono::nanoseconds;
using std::chrono::seconds;

// Network file systems give the first few for faults that pass.
absl::Status SystemError(int error, std::string_view what) {
  const absl::Status status = absl::ErrnoToStatus(error, std::string(what));
  if (error == EIO || error == ESTALE || error == EINTR || error == EREMOTEIO) {
    return absl::UnavailableError(status.message());
  }
  return error == ELOOP ? absl::OutOfRangeError(status.message()) : status;
}

// Short enough for a string to hold without allocating.
std::string AsBytes(uint64_t hash) {
  return {reinterpret_cast<const char*>(&hash), sizeof(hash)};
}

FileInfo InfoOf(const struct stat& info) {
  return {S_ISREG(info.st_mode)   ? FileType::kFile
          : S_ISDIR(info.st_mode) ? FileType::kFolder
                                  : FileType::kOther,
          info.st_size,
          AsBytes(HashOf(info.st_ino, info.st_mtim.tv_sec, info.st_mtim.tv_nsec,
                         info.st_ctim.tv_sec, info.st_ctim.tv_nsec))};
}

// By the clock that the kernel takes file times from.
nanoseconds LocalAge(const struct stat& info) {
  timespec now = {};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return seconds(now.tv_sec - info.st_ctim.tv_sec) +
         nanoseconds(now.tv_nsec - info.st_ctim.tv_nsec);
}

// File times are coarse, so for a file that was written a moment ago this waits
// until another write would show. Whole seconds are too long to wait for.
bool WaitUntilWritesShow(const struct stat& info) {
  // A time far in the future is from another machine's clock.
  constexpr milliseconds kLongestTick{20};
  nanoseconds age = LocalAge(info);
  for (; age <= nanoseconds(0) && age > -kLongestTick; age = LocalAge(info)) {
    std::this_thread::sleep_for(milliseconds(1));
  }
  return info.st_ctim.tv_nsec != 0 || std::chrono::abs(age) >= seconds(2);
}

class LocalFile final : public RandomAccessFile {
 public:
  explicit LocalFile(int descriptor) : descriptor_(descriptor) {}
  LocalFile(const LocalFile&) = delete;
  LocalFile& operator=(const LocalFile&) = delete;
  ~LocalFile() override { close(descriptor_); }

  absl::Status ReadInfo() {
    struct stat info = {};
    if (fstat(descriptor_, &info) != 0) {
      return SystemError(errno, "cannot open the file");
    }
    info_ = InfoOf(info);
    return info_.type == FileType::kFile ? absl::OkStatus()
                                         : BadData("it is not a regular file");
  }

  absl::StatusOr<ReadResult> Read(int64_t offset, absl::Span<std::byte> out,
                                  const std::stop_token&) override {
    const ssize_t got = pread(descriptor_, out.data(), out.size(), offset);
    if (got < 0) return SystemError(errno, "cannot read the file");
    return ReadResult{got, info_};
  }

 private:
  int descriptor_;
  FileInfo info_;
};

class Local final : public FileSystem {
 public:
  absl::StatusOr<std::unique_ptr<RandomAccessFile>> Open(
      const std::string& path) override {
    // Without O_NONBLOCK, opening a pipe would wait for ever.
    const int descriptor =
        open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return SystemError(errno, "cannot open the file");
    auto file = std::make_unique<LocalFile>(descriptor);
    SL_RETURN_IF_ERROR(file->ReadInfo());
    return file;
  }

  absl::StatusOr<FileInfo> Stat(const std::string& path,
                                const std::stop_token&) override {
    struct stat found = {};
    if (stat(path.c_str(), &found) != 0) {
      const int error = errno;
      std::error_code no_link;
      const std::string target = std::filesystem::read_symlink(path, no_link);
      return SystemError(error,
                         "cannot reach " + Quote(no_link ? path : target));
    }
    FileInfo info = InfoOf(found);
    if (info.type == FileType::kFile && !WaitUntilWritesShow(found)) {
      info.version.clear();
    }
    return info;
  }

  absl::StatusOr<FolderListing> List(const std::string& folder,
                                     const std::stop_token&) override {
    const auto failure = [&](int error) {
      return SystemError(error, "cannot read the folder");
    };
    DIR* const stream = opendir((folder + '.').c_str());
    if (stream == nullptr) return failure(errno);
    const absl::Cleanup closing = [stream] { closedir(stream); };
    struct stat info = {};
    if (fstat(dirfd(stream), &info) != 0) return failure(errno);
    FolderListing listing = {.id = AsBytes(HashOf(info.st_dev, info.st_ino))};
    while (true) {
      errno = 0;
      // NOLINTNEXTLINE(concurrency-mt-unsafe): the stream is this call's own.
      const dirent* const entry = readdir(stream);
      if (entry == nullptr) break;
      const std::string_view name = entry->d_name;
      if (name == "." || name == "..") continue;
      listing.entries.push_back({std::string(name), {TypeOf(*entry)}});
    }
    if (errno != 0) return failure(errno);
    return listing;
  }

 private:
  static FileType TypeOf(const dirent& entry) {
    switch (entry.d_type) {
      case DT_REG:
        return FileType::kFile;
      case DT_DIR:
        return FileType::kFolder;
      case DT_LNK:
      case DT_UNKNOWN:
        return FileType::kUnknown;
      default:
        return FileType::kOther;
    }
  }
};

}  // namespace
}  // namespace internal

std::shared_ptr<FileSystem> LocalFileSystem() {
  return std::make_shared<internal::Local>();
}

}  // namespace shapeline
