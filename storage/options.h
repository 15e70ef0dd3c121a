#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "shapeline/storage/file_system.h"

namespace shapeline {
namespace internal {
class Catalog;
}  // namespace internal

// Loaders that share one list each folder, ask each file's size and read each
// archive's directory once between them, and so miss later changes. Copies are
// the same cache. Thread-safe.
class ListingCache {
 public:
  ListingCache();

 private:
  friend class internal::Catalog;

  std::shared_ptr<internal::Catalog> catalog_;
};

// None of them changes a batch.
struct StorageOptions {
  // By scheme, as "gs" for gs://bucket/key, or "" for local paths. Those for
  // "", "http", "https" and "s3" are built in, with their default options.
  std::map<std::string, std::shared_ptr<FileSystem>> file_systems = {};

  // Memory for bytes that are fetched ahead from slow storage. 0 turns that
  // off. A shard-local order takes what its windows need, if that is more.
  int64_t read_ahead_bytes = int64_t{256} << 20;

  // How often to try a failed request again. The waits between double from
  // 20 ms to 10 s, so the default lasts about half a minute.
  int retries = 12;

  // A local folder that keeps what was fetched from URLs, for later epochs and
  // runs. Ranks may share it. Empty for none.
  std::string disk_cache = {};
  int64_t disk_cache_bytes = int64_t{64} << 30;

  std::optional<ListingCache> listing_cache = {};
};

// What a loader has asked of storage, in Open and since.
struct StorageCounts {
  int64_t requests = 0;  // Listings, stats and reads, with their retries.
  int64_t bytes = 0;
  int64_t retries = 0;
  // Summed over the threads that measure and decode.
  double waited_seconds = 0;
};

}  // namespace shapeline
