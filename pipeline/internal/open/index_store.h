#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "shapeline/pipeline/internal/open/index_file.h"
#include "shapeline/pipeline/loader_options.h"

namespace shapeline::internal {

// Where one Open finds and keeps what stages work out: the trusted index, the
// cache folder, and the index that SaveIndex would write.
class IndexStore {
 public:
  // Reads the trusted index, if the options name one.
  static absl::StatusOr<IndexStore> Create(const LoaderOptions& options);

  // The key of a stage's section. Stages of one structure share an id, so it
  // counts them as they are opened.
  uint64_t NewKey(uint64_t stage_id);

  // Tells apart, in the cache, graphs that differ only in such things as where
  // their files are. It holds for all stages that are opened from now on.
  void NarrowCache(std::string_view scope);

  const Section* FindTrusted(uint64_t key) const;

  // The cache has a file for each key and `variant`. Trouble with it is
  // ignored.
  bool has_cache() const { return !cache_.empty(); }
  std::optional<Section> ReadCache(uint64_t key, uint64_t variant) const;
  void WriteCache(uint64_t key, uint64_t variant, const Section& section) const;
  void PruneCache() const;

  // For SaveIndex.
  void Keep(uint64_t key, Section section) { kept_[key] = std::move(section); }
  Index Release() { return std::move(kept_); }

 private:
  std::filesystem::path CachePath(uint64_t key, uint64_t variant) const;

  std::string cache_;
  int64_t cache_bytes_ = 0;
  uint64_t scope_ = 0;
  Index trusted_;
  Index kept_;
  std::map<uint64_t, int> id_uses_;
};

}  // namespace shapeline::internal
