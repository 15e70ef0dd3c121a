#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/train/internal/errors.h"

namespace shapeline::nn::internal::cuda {

// The values that were used last, by a list of numbers.
template <typename Value>
class RecentCache {
 public:
  using Key = std::vector<int64_t>;
  using Shared = std::shared_ptr<const Value>;

  explicit RecentCache(size_t capacity) : capacity_(capacity) {}

  size_t size() const { return entries_.size(); }

  // `make` gives an absl::StatusOr<Value>. Its errors are not kept.
  template <typename Make>
  absl::StatusOr<Shared> Get(const Key& key, const Make& make) {
    if (const auto found = by_key_.find(key); found != by_key_.end()) {
      entries_.splice(entries_.begin(), entries_, found->second);
      return found->second->second;
    }
    SL_ASSIGN_OR_RETURN(Value value, make());
    if (entries_.size() == capacity_) {
      by_key_.erase(entries_.back().first);
      entries_.pop_back();
    }
    entries_.emplace_front(key, std::make_shared<Value>(std::move(value)));
    by_key_[key] = entries_.begin();
    return entries_.front().second;
  }

 private:
  using Entries = std::list<std::pair<Key, Shared>>;

  size_t capacity_;
  Entries entries_;  // The newest first.
  std::map<Key, typename Entries::iterator> by_key_;
};

}  // namespace shapeline::nn::internal::cuda
