#include "shapeline/pipeline/internal/plan/permutation.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "shapeline/base/hash.h"

namespace shapeline::internal {
namespace {

// Sends values through the network side by side, so that their rounds overlap.
template <size_t Count>
void Encipher(std::array<uint64_t, Count>& values, int64_t size, uint64_t key) {
  // Narrow halves mix slowly, so small domains are widened and get more rounds.
  const int bits = std::max<int>(
      6, static_cast<int>(std::bit_width(static_cast<uint64_t>(size - 1))));
  const uint64_t rounds = bits < 12 ? 10 : 6;
  const int low_bits = bits / 2;
  const uint64_t low_mask = (uint64_t{1} << low_bits) - 1;
  const uint64_t high_mask = (uint64_t{1} << (bits - low_bits)) - 1;

  std::array<uint64_t, Count> low;
  std::array<uint64_t, Count> high;
  for (size_t i = 0; i < Count; ++i) {
    low[i] = values[i] & low_mask;
    high[i] = values[i] >> low_bits;
  }
  for (uint64_t round = 0; round < rounds; round += 2) {
    for (size_t i = 0; i < Count; ++i) {
      high[i] ^= Scramble(key ^ (round << 56) ^ low[i]) & high_mask;
    }
    for (size_t i = 0; i < Count; ++i) {
      low[i] ^= Scramble(key ^ ((round + 1) << 56) ^ high[i]) & low_mask;
    }
  }
  for (size_t i = 0; i < Count; ++i) values[i] = high[i] << low_bits | low[i];
}

}  // namespace

int64_t Permute(int64_t index, int64_t size, uint64_t key) {
  std::array value = {static_cast<uint64_t>(index)};
  do {
    Encipher(value, size, key);
  } while (std::cmp_greater_equal(value[0], size));
  return static_cast<int64_t>(value[0]);
}

void PermuteIds(absl::Span<Visit> visits, int64_t size, uint64_t key) {
  constexpr size_t kSideBySide = 4;
  std::array<Visit*, 128> pending;  // Those that are not in range yet.
  for (size_t first = 0; first < visits.size(); first += pending.size()) {
    size_t left = std::min(pending.size(), visits.size() - first);
    for (size_t i = 0; i < left; ++i) pending[i] = &visits[first + i];
    while (left >= kSideBySide) {
      size_t kept = 0;
      size_t next = 0;
      for (; next + kSideBySide <= left; next += kSideBySide) {
        std::array<uint64_t, kSideBySide> values;
        for (size_t i = 0; i < kSideBySide; ++i)
          values[i] = pending[next + i]->id;
        Encipher(values, size, key);
        for (size_t i = 0; i < kSideBySide; ++i) {
          pending[kept] = pending[next + i];
          pending[kept]->id = static_cast<int64_t>(values[i]);
          kept += values[i] >= static_cast<uint64_t>(size) ? 1 : 0;
        }
      }
      while (next < left) pending[kept++] = pending[next++];
      left = kept;
    }
    for (size_t i = 0; i < left; ++i) {
      pending[i]->id = Permute(pending[i]->id, size, key);
    }
  }
}

}  // namespace shapeline::internal
