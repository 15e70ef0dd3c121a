#include "shapeline/pipeline/internal/records/selection.h"

#include <algorithm>

#include "shapeline/base/hash.h"

namespace shapeline::internal {

void Selection::Add(int64_t begin, int64_t end) {
  if (begin >= end) return;
  const int64_t last = runs_.pieces() - 1;
  if (last >= 0 && firsts_[last] + runs_.size(last) == begin) {
    runs_.GrowLast(end - begin);
  } else {
    firsts_.push_back(begin);
    runs_.Add(end - begin);
  }
}

int64_t Selection::operator[](int64_t index) const {
  const auto [run, within] = runs_.Find(index);
  return firsts_[run] + within;
}

Interval Selection::IndexOf(int64_t id) const {
  const int64_t run = std::upper_bound(firsts_.begin(), firsts_.end(), id) -
                      firsts_.begin() - 1;
  if (run < 0 || id - firsts_[run] >= runs_.size(run)) return {0, 0};
  const int64_t index = runs_.start(run) + id - firsts_[run];
  return {index, index + 1};
}

uint64_t Selection::Fingerprint() const {
  uint64_t hash = 0;
  for (int64_t run = 0; run < runs_.pieces(); ++run) {
    hash = HashOf(hash, firsts_[run], runs_.size(run));
  }
  return hash;
}

Selection Selection::Select(const Selection& indices) const {
  Selection ids;
  for (int64_t run = 0; run < indices.runs_.pieces(); ++run) {
    const int64_t end = indices.firsts_[run] + indices.runs_.size(run);
    for (int64_t index = indices.firsts_[run]; index < end;) {
      const auto [own, within] = runs_.Find(index);
      const int64_t count = std::min(runs_.size(own) - within, end - index);
      ids.Add(firsts_[own] + within, firsts_[own] + within + count);
      index += count;
    }
  }
  return ids;
}

}  // namespace shapeline::internal
