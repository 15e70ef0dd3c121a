#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "shapeline/storage/internal/requests/catalog.h"
#include "shapeline/storage/internal/requests/disk_cache.h"
#include "shapeline/storage/options.h"

namespace shapeline::internal {

// Makes every call to a FileSystem. It retries, counts, watches the latency,
// uses the disk cache, and holds each remote file to the first version that it
// saw. It knows nothing of archives. Thread-safe.
class Client {
 public:
  static constexpr int kMostRequests = 256;

  // What one thread keeps of a file between reads.
  struct File {
    std::string path;
    int64_t size = -1;  // Known after the first read.
    std::unique_ptr<RandomAccessFile> handle = nullptr;
  };

  explicit Client(StorageOptions options);

  const StorageOptions& options() const { return options_; }
  Catalog& catalog() const { return *catalog_; }

  absl::StatusOr<FileState> Stat(const std::string& path);
  absl::StatusOr<Catalog::ListingPtr> List(const std::string& folder);

  // Returns how many bytes it read: all that were asked for, but at the end.
  absl::StatusOr<int64_t> Read(File& file, int64_t offset,
                               absl::Span<std::byte> out);

  // Whether recent requests were worth overlapping, and how many at once.
  bool slow() const;
  int concurrency() const;

  void AddWait(std::chrono::nanoseconds time) {
    OwnTally().waited += time.count();
  }
  StorageCounts counts() const;

 private:
  // Threads that shared a cache line would lose more than a warm read takes.
  struct alignas(64) Tally {
    std::atomic<int64_t> requests = 0;
    std::atomic<int64_t> bytes = 0;
    std::atomic<int64_t> retries = 0;
    std::atomic<int64_t> waited = 0;  // In nanoseconds.
  };

  enum class Call : uint8_t { kStat, kList, kRead };
  // Gets the path with its secrets, and returns how many bytes came.
  using Attempt = absl::FunctionRef<absl::StatusOr<int64_t>(
      FileSystem&, const std::string& path, const std::stop_token&)>;

  absl::StatusOr<int64_t> Request(Call call, const std::string& path,
                                  Attempt attempt);
  Tally& OwnTally();
  void NoteLatency(std::chrono::nanoseconds latency, bool remote);
  bool Remembers(const std::string& path) const;

  absl::StatusOr<int64_t> Fetch(File& file, int64_t offset,
                                absl::Span<std::byte> out);
  absl::StatusOr<int64_t> FetchThroughCache(DiskCache& cache, File& file,
                                            const FileState& state,
                                            int64_t offset,
                                            absl::Span<std::byte> out);
  absl::Status NoteInfo(File& file, const std::optional<FileInfo>& info);

  StorageOptions options_;
  std::shared_ptr<Catalog> catalog_;
  std::optional<DiskCache> disk_cache_;

  // Moving averages. Threads may lose each other's updates.
  std::atomic<int64_t> slow_share_ = 0;    // In thousandths.
  std::atomic<int64_t> slow_latency_ = 0;  // In nanoseconds.

  std::array<Tally, 64> tallies_;
};

}  // namespace shapeline::internal
