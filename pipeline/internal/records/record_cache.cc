#include "shapeline/pipeline/internal/records/record_cache.h"

#include <list>
#include <mutex>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "shapeline/base/errors.h"

namespace shapeline::internal {
namespace {

class RecentRecords {
 public:
  using Id = std::tuple<int64_t, uint64_t, uint64_t>;
  struct Entry {
    Id id;
    std::mutex loading;
    std::optional<absl::StatusOr<std::vector<Tensor>>> values;
  };

  std::shared_ptr<Entry> Find(const Id& id, int64_t capacity) {
    const std::lock_guard lock(mutex_);
    if (const auto found = places_.find(id); found != places_.end()) {
      entries_.splice(entries_.begin(), entries_, found->second);
      return entries_.front();
    }
    if (std::ssize(entries_) >= capacity) {
      places_.erase(entries_.back()->id);
      entries_.pop_back();
    }
    entries_.emplace_front(std::make_shared<Entry>())->id = id;
    places_[id] = entries_.begin();
    return entries_.front();
  }

 private:
  using Entries = std::list<std::shared_ptr<Entry>>;

  std::mutex mutex_;
  Entries entries_;  // The most recent first.
  absl::flat_hash_map<Id, Entries::iterator> places_;
};

}  // namespace

absl::StatusOr<CachedValues> LoadOnce(
    Scratch& scratch, const void* owner, const Visit& visit,
    absl::FunctionRef<absl::StatusOr<std::vector<Tensor>>()> load) {
  const auto& recent = scratch.Table<std::unique_ptr<RecentRecords>>(
      owner, 0, [](Scratch&) { return std::make_unique<RecentRecords>(); });
  const std::shared_ptr<RecentRecords::Entry> entry = recent->Find(
      {visit.id, visit.pass, visit.salt}, scratch.cached_records());
  const std::lock_guard lock(entry->loading);
  auto& values = entry->values;
  if (!values) values = load();
  SL_RETURN_IF_ERROR(values->status());
  return CachedValues(entry, &**values);
}

}  // namespace shapeline::internal
