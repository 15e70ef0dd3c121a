#include "shapeline/base/prune_folder.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <string>
#include <tuple>
#include <vector>

namespace shapeline::internal {

int64_t PruneFolder(const std::filesystem::path& folder,
                    std::string_view extension, int64_t most_bytes) {
  // The time in seconds and nanoseconds, the size and the path.
  std::vector<std::tuple<int64_t, int64_t, int64_t, std::string>> files;
  int64_t total = 0;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(folder, error);
       !error && entry != end(entry); entry.increment(error)) {
    // The user may have named a folder that holds other things too.
    const std::string name = entry->path().filename();
    struct stat info = {};
    if (name.find_first_not_of("0123456789abcdef") != 16 ||
        name.compare(16, extension.size(), extension) != 0 ||
        lstat(entry->path().c_str(), &info) != 0 || !S_ISREG(info.st_mode)) {
      continue;
    }
    files.emplace_back(info.st_mtim.tv_sec, info.st_mtim.tv_nsec, info.st_size,
                       entry->path());
    total += info.st_size;
  }
  if (total > most_bytes) std::ranges::sort(files);
  for (const auto& [whole, fraction, size, path] : files) {
    if (total <= most_bytes) break;
    if (std::filesystem::remove(path, error)) total -= size;
  }
  return total;
}

void MarkUsed(const std::filesystem::path& file) {
  utimensat(AT_FDCWD, file.c_str(), nullptr, 0);
}

}  // namespace shapeline::internal
