#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "shapeline/pipeline/internal/records/stage_clock.h"

namespace shapeline::internal {

class FileLog;

// What extents are wanted for. The first two are the worst cases of all draws.
enum class Purpose : uint8_t { kShortest, kLongest, kPlan, kLoad };

// What all threads share for one epoch: the seed, and the tables that orders
// work out on first use.
class EpochContext {
 public:
  explicit EpochContext(uint64_t seed, int64_t cached_records = 0)
      : seed_(seed), cached_records_(cached_records) {}

 private:
  friend class Scratch;
  using TableId = std::pair<const void*, uint64_t>;
  struct Entry {
    std::mutex making;
    std::shared_ptr<const void> table;
  };

  const uint64_t seed_;
  const int64_t cached_records_;
  std::mutex mutex_;
  std::map<TableId, Entry> entries_;
};

// All that one thread may change while it plans or loads. Columns and orders
// are immutable, and keep their buffers and kernels here.
class Scratch {
 public:
  // What watches or stops a thread's loading. Each may be null.
  struct Hooks {
    StageClock* clock;
    const std::atomic<bool>* cancelled;
    FileLog* file_log;
  };

  Scratch(Purpose purpose, std::shared_ptr<EpochContext> epoch,
          Hooks hooks = {})
      : purpose_(purpose), epoch_(std::move(epoch)), hooks_(hooks) {}

  Purpose purpose() const { return purpose_; }
  bool worst_case() const { return purpose_ < Purpose::kPlan; }
  uint64_t seed() const { return epoch_->seed_; }
  const Hooks& hooks() const { return hooks_; }
  StageClock* clock() const { return hooks_.clock; }
  // Set while a measurement that will be cached is made.
  FileLog* file_log() const { return hooks_.file_log; }
  // How many decoded records each stage may keep for their parts to share.
  int64_t cached_records() const { return epoch_->cached_records_; }
  // Whether nobody waits for the result any more.
  bool cancelled() const {
    return hooks_.cancelled != nullptr &&
           hooks_.cancelled->load(std::memory_order_relaxed);
  }

  // This thread's T for `owner`, constructed on first use.
  template <typename T, typename... Arguments>
  T& State(const void* owner, Arguments&&... arguments) {
    std::shared_ptr<void>& state = states_[owner];
    if (!state)
      state = std::make_shared<T>(std::forward<Arguments>(arguments)...);
    return *static_cast<T*>(state.get());
  }

  // A second scratch, for reading another record of columns that may be in use.
  Scratch& Isolated(const void* owner) {
    return State<Scratch>(owner, purpose_, epoch_, hooks_);
  }

  // The epoch's table for `owner` and `pass`. One thread makes it, by calling
  // `make(Scratch&)` with a scratch for planning.
  template <typename T, typename Make>
  const T& Table(const void* owner, uint64_t pass, const Make& make) {
    const void*& known = tables_[{owner, pass}];
    if (known == nullptr) {
      std::unique_lock lock(epoch_->mutex_);
      EpochContext::Entry& entry = epoch_->entries_[{owner, pass}];
      lock.unlock();
      const std::lock_guard making(entry.making);
      if (!entry.table) {
        Scratch planning(Purpose::kPlan, epoch_);
        entry.table = std::make_shared<const T>(make(planning));
      }
      known = entry.table.get();
    }
    return *static_cast<const T*>(known);
  }

 private:
  Purpose purpose_;
  std::shared_ptr<EpochContext> epoch_;
  Hooks hooks_;
  absl::flat_hash_map<const void*, std::shared_ptr<void>> states_;
  absl::flat_hash_map<EpochContext::TableId, const void*> tables_;
};

}  // namespace shapeline::internal
