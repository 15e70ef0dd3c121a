#include "shapeline/storage/internal/file_log.h"

#include <sys/stat.h>

#include <chrono>
#include <ctime>
#include <random>
#include <thread>

#include "shapeline/base/hash.h"

namespace shapeline::internal {
namespace {

using std::chrono::milliseconds;
using std::chrono::nanoseconds;
using std::chrono::seconds;

// All zeros if there is no such file.
struct stat StatOf(const std::string& path) {
  struct stat info = {};
  if (stat(path.c_str(), &info) != 0) info = {};
  return info;
}

uint64_t StampOf(const std::string& path, const struct stat& info) {
  return HashOf(path, info.st_size, info.st_ino, info.st_mtim.tv_sec,
                info.st_mtim.tv_nsec, info.st_ctim.tv_sec,
                info.st_ctim.tv_nsec);
}

// By the clock that the kernel takes file times from.
nanoseconds AgeOf(const struct stat& info) {
  timespec now = {};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return seconds(now.tv_sec - info.st_ctim.tv_sec) +
         nanoseconds(now.tv_nsec - info.st_ctim.tv_nsec);
}

}  // namespace

uint64_t FileStamp(const std::string& path) {
  return StampOf(path, StatOf(path));
}

void FileLog::Add(const std::string& path) {
  if (path.find('\0') != std::string::npos) return;  // It names no file.
  if (!seen_.insert(HashBytes(path)).second) return;
  paths_.insert(paths_.end(), path.c_str(), path.c_str() + path.size() + 1);
  const struct stat info = StatOf(path);
  stamp_ += StampOf(path, info);

  // A time far in the future is from another machine's clock.
  constexpr milliseconds kLongestTick{20};
  nanoseconds age = AgeOf(info);
  for (; age <= nanoseconds(0) && age > -kLongestTick; age = AgeOf(info)) {
    std::this_thread::sleep_for(milliseconds(1));
  }
  // Whole seconds are too long to wait for, so such a stamp never matches.
  if (info.st_ctim.tv_nsec == 0 && std::chrono::abs(age) < seconds(2)) {
    stamp_ += std::random_device()();
  }
}

}  // namespace shapeline::internal
