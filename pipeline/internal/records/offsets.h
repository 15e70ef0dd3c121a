#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace shapeline::internal {

// Pieces of unequal size, laid end to end.
class Offsets {
 public:
  struct Place {
    int64_t piece;
    int64_t within;
  };

  void Add(int64_t size) { starts_.push_back(total() + size); }
  void GrowLast(int64_t by) { starts_.back() += by; }

  int64_t pieces() const { return std::ssize(starts_) - 1; }
  int64_t total() const { return starts_.back(); }
  int64_t start(int64_t piece) const { return starts_[piece]; }
  int64_t size(int64_t piece) const { return start(piece + 1) - start(piece); }

  // Requires 0 <= position < total().
  Place Find(int64_t position) const {
    const int64_t piece =
        std::upper_bound(starts_.begin(), starts_.end(), position) -
        starts_.begin() - 1;
    return {piece, position - starts_[piece]};
  }

 private:
  std::vector<int64_t> starts_ = {0};
};

}  // namespace shapeline::internal
