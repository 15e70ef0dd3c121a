#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "shapeline/base/fork.h"
#include "shapeline/base/hash128.h"
#include "shapeline/pipeline/report.h"
#include "shapeline/pipeline/tensor.h"

namespace shapeline::internal {

// Bytes by key, in a folder that processes share without locks: each appends to
// a segment of its own, and reads all. Nothing is synced or trusted, since each
// value has a checksum. Trouble with the folder only makes values absent. It is
// thread-safe. docs/formats.md describes the files.
class ValueStore {
 public:
  static constexpr int64_t kMostValueBytes = int64_t{1} << 30;

  // Reads the folder's keys. The first Put creates it.
  explicit ValueStore(std::filesystem::path folder);

  // The value, which lies at the start of `buffer`.
  std::optional<std::string_view> Get(const Hash128& key, Tensor& buffer);

  // Whether Get is likely to succeed. It reads no value.
  bool Contains(const Hash128& key);

  // After one write has failed, it tries no other.
  void Put(const Hash128& key, std::string value);

  // Reads the keys that other processes have added. Get and Contains do so now
  // and then when they find nothing.
  void Refresh();

  // Counts a value that is not given to Put.
  void CountNotStored() { ++not_stored_; }

  void AddTo(Report& report, const std::string& stage) const;

 private:
  class File;
  using FilePtr = std::shared_ptr<const File>;
  using Clock = std::chrono::steady_clock;

  struct Segment {
    std::string stem;     // Its files' path, without their extension.
    FilePtr values = {};  // Null unless it is open for reading.
  };
  struct Place {
    int64_t offset;
    uint32_t bytes;  // With the checksum; 0 once it is found damaged.
    uint32_t segment;
  };
  struct Progress {
    uint32_t segment = 0;
    int64_t bytes_read = 0;  // Of its keys. Negative if they are not to be.
  };
  struct Writer {
    uint32_t segment = 0;
    FilePtr values;
    FilePtr keys;
    int64_t values_end = 0;
    int64_t keys_end = 0;
    ForkDetector process;
  };

  std::optional<Place> Find(uint64_t& slot) const;
  void Insert(uint64_t slot, const Place& place);
  uint32_t AddSegment(std::string stem);
  FilePtr ValuesOf(uint32_t segment);
  void Warn(const std::string& warning);

  void RefreshIfDue();
  void ReadFolder();
  void ReadKeys(const std::filesystem::path& path, Progress& progress);

  bool StartSegment();
  bool Append(uint64_t slot, std::string_view entry);

  const std::filesystem::path folder_;

  // Mutexes are taken in the order of these three groups.
  std::mutex writing_;
  Writer writer_;

  std::mutex refreshing_;
  absl::flat_hash_map<std::string, Progress> progress_;  // By Segment::stem.
  std::atomic<Clock::time_point> next_refresh_;

  mutable std::shared_mutex mutex_;
  // By a key's low half. A key that is in the folder twice, as when its first
  // value was damaged, also has the slots that follow.
  absl::flat_hash_map<uint64_t, Place> places_;
  std::vector<Segment> segments_;
  std::deque<uint32_t> open_segments_;
  std::vector<std::string> warnings_;

  std::atomic<bool> failed_ = false;
  std::atomic<int64_t> stored_ = 0;
  std::atomic<int64_t> not_stored_ = 0;
  std::atomic<int64_t> damaged_ = 0;
};

}  // namespace shapeline::internal
