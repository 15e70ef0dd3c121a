#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "shapeline/base/thread_pool.h"
#include "shapeline/storage/internal/requests/client.h"
#include "shapeline/storage/internal/requests/file_range.h"
#include "shapeline/storage/internal/requests/scope.h"

namespace shapeline::internal {

// Bytes of a file, in memory.
struct Chunk {
  bool Holds(int64_t at) const { return at >= offset && at < offset + size; }

  std::shared_ptr<std::byte[]> bytes = nullptr;
  int64_t offset = 0;
  int64_t size = 0;
  int64_t file_size = 0;
};

// Fetches ranges of files on an I/O pool before they are read, the most urgent
// first, and under a limit on memory. Time is any rising count, such as that of
// steps. Thread-safe.
class Fetcher {
 public:
  struct Need {
    int64_t from = 0;   // When the ranges are first read,
    int64_t until = 0;  // and when last.
    // Ranges this near are fetched by one request.
    int64_t gap = 0;
  };

  // `storage` holds the client.
  Fetcher(std::shared_ptr<Storage> storage, Client& client);
  ~Fetcher();

  // Returns the bytes that the ranges cover, where their sizes are known.
  int64_t Add(std::vector<FileRange> ranges, const Need& need);

  // Drops what is last read before `time`.
  void Release(int64_t time);

  bool holds_blocks() const { return holds_blocks_; }
  void RaiseLimit(int64_t bytes);
  void Stop() { stop_.request_stop(); }

  // Waits for the bytes around `offset`. They are null unless they were added.
  absl::StatusOr<Chunk> Find(const std::string& path, int64_t offset,
                             const std::stop_token& stop);

 private:
  struct Block;
  using BlockPtr = std::shared_ptr<Block>;
  using Lock = std::unique_lock<std::mutex>;

  // These are called with the lock.
  void Cover(const std::string& path, int64_t begin, int64_t end,
             const Need& need);
  void CoverRestOfFile(const Block& first);
  BlockPtr BlockAt(const std::string& path, int64_t offset) const;
  void StartSome();
  bool Start(const BlockPtr& block);

  void Run(Block& block);

  const std::shared_ptr<Storage> storage_;
  Client& client_;
  std::stop_source stop_;

  std::atomic<bool> holds_blocks_ = false;
  std::mutex mutex_;
  std::condition_variable_any done_;
  // A file's blocks never overlap.
  absl::flat_hash_map<std::string, std::map<int64_t, BlockPtr>> files_;
  std::map<std::pair<int64_t, int64_t>, BlockPtr> queue_;
  std::multimap<int64_t, BlockPtr> expiring_;
  int64_t added_ = 0;
  int64_t limit_;
  int64_t bytes_ = 0;  // Of the blocks that have started.
  int running_ = 0;
  ThreadPool pool_{Client::kMostRequests};
};

}  // namespace shapeline::internal
