#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <utility>

namespace shapeline::internal {

// std::sort, for items whose order begins with that of a finite `rank`. It is
// an American flag sort, which is faster where ranks are spread evenly.
template <typename Item>
void SortByRank(std::span<Item> items) {
  constexpr size_t kBins = 256;
  if (items.size() < kBins) return std::sort(items.begin(), items.end());
  const auto [least, most] = std::ranges::minmax(items, {}, &Item::rank);
  if (least.rank == most.rank) return std::sort(items.begin(), items.end());
  const auto bin_of = [low = least.rank,
                       range = most.rank - least.rank](const Item& item) {
    return static_cast<size_t>((item.rank - low) / range * (kBins - 1));
  };
  std::array<size_t, kBins> ends = {};
  for (const Item& item : items) ++ends[bin_of(item)];
  std::array<size_t, kBins> next = {};
  for (size_t bin = 1; bin < kBins; ++bin) {
    next[bin] = ends[bin - 1];
    ends[bin] += next[bin];
  }
  // A sweep's swaps do not depend on each other, so their misses overlap.
  for (bool moved = true; std::exchange(moved, false);) {
    for (size_t bin = 0; bin < kBins; ++bin) {
      for (size_t at = next[bin]; at < ends[bin]; ++at) {
        std::swap(items[at], items[next[bin_of(items[at])]++]);
        moved = true;
      }
    }
  }
  for (size_t bin = 0, begin = 0; bin < kBins; begin = ends[bin++]) {
    SortByRank(items.subspan(begin, ends[bin] - begin));
  }
}

}  // namespace shapeline::internal
