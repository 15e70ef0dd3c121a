#include "shapeline/storage/internal/file_log.h"

#include "shapeline/base/hash.h"
#include "shapeline/storage/internal/storage.h"

namespace shapeline::internal {

uint64_t FileLog::Add(const std::string& path) {
  if (path.find('\0') != std::string::npos) return 0;  // It names no file.
  Storage& storage = Storage::Current();
  const std::string file = storage.ContainerOf(path);
  const auto [entry, added] = stamps_.try_emplace(HashBytes(file));
  if (!added) return entry->second;
  paths_.insert(paths_.end(), file.c_str(), file.c_str() + file.size() + 1);
  entry->second = storage.Stamp(path);
  stamp_ += entry->second;
  return entry->second;
}

}  // namespace shapeline::internal
