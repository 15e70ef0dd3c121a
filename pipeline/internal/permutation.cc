#include "shapeline/pipeline/internal/permutation.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "shapeline/pipeline/internal/hash.h"

namespace shapeline::internal {

int64_t Permute(int64_t index, int64_t size, uint64_t key) {
  // Narrow halves mix slowly, so small domains are widened and get more rounds.
  const int bits = std::max<int>(
      6, static_cast<int>(std::bit_width(static_cast<uint64_t>(size - 1))));
  const int rounds = bits < 12 ? 10 : 6;
  const int low_bits = bits / 2;
  uint64_t low_mask = (uint64_t{1} << low_bits) - 1;
  uint64_t high_mask = (uint64_t{1} << (bits - low_bits)) - 1;

  auto value = static_cast<uint64_t>(index);
  do {
    uint64_t low = value & low_mask;
    uint64_t high = value >> low_bits;
    for (uint64_t round = 0; std::cmp_less(round, rounds); ++round) {
      high ^= Scramble(key ^ (round << 56) ^ low) & high_mask;
      std::swap(low, high);
      std::swap(low_mask, high_mask);
    }
    value = high << low_bits | low;
  } while (std::cmp_greater_equal(value, size));
  return static_cast<int64_t>(value);
}

}  // namespace shapeline::internal
