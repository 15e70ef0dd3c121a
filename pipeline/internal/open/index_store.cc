#include "shapeline/pipeline/internal/open/index_store.h"

#include "absl/strings/str_format.h"
#include "shapeline/base/errors.h"
#include "shapeline/base/hash.h"
#include "shapeline/base/prune_folder.h"
#include "shapeline/storage/internal/storage.h"

namespace shapeline::internal {

absl::StatusOr<IndexStore> IndexStore::Create(const LoaderOptions& options) {
  IndexStore store;
  store.cache_ = options.index_cache;
  store.cache_bytes_ = options.index_cache_bytes;
  if (const std::string& path = options.trusted_index; !path.empty()) {
    absl::StatusOr<Index> index = ReadIndex(path);
    SL_RETURN_IF_ERROR(
        WithContext(Cat("the index ", Quote(path)), index.status()));
    store.trusted_ = *std::move(index);
  }
  return store;
}

uint64_t IndexStore::NewKey(uint64_t stage_id) {
  return HashOf(stage_id, id_uses_[stage_id]++);
}

void IndexStore::NarrowCache(std::string_view scope) {
  if (!scope.empty()) scope_ = HashOf(scope_, scope);
}

const Section* IndexStore::FindTrusted(uint64_t key) const {
  const auto found = trusted_.find(key);
  return found != trusted_.end() ? &found->second : nullptr;
}

std::optional<Section> IndexStore::ReadCache(uint64_t key,
                                             uint64_t variant) const {
  if (!has_cache()) return std::nullopt;
  // The cache is no part of the corpus, or of what is counted for that.
  const StorageScope local(std::make_shared<Storage>(StorageOptions()));
  const std::filesystem::path path = CachePath(key, variant);
  absl::StatusOr<Index> cached = ReadIndex(path);
  if (!cached.ok() || !cached->contains(key)) return std::nullopt;
  MarkUsed(path);
  return std::move(cached->at(key));
}

void IndexStore::WriteCache(uint64_t key, uint64_t variant,
                            const Section& section) const {
  std::error_code ignored;
  std::filesystem::create_directories(cache_, ignored);
  WriteIndex(CachePath(key, variant), {{key, section}}).IgnoreError();
}

void IndexStore::PruneCache() const {
  if (has_cache()) PruneFolder(cache_, ".index", cache_bytes_);
}

std::filesystem::path IndexStore::CachePath(uint64_t key,
                                            uint64_t variant) const {
  return std::filesystem::path(cache_) /
         absl::StrFormat("%016x.index", HashOf(key, variant, scope_));
}

}  // namespace shapeline::internal
