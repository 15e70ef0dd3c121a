#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

namespace shapeline::internal {

// Reads bits, the most significant first. It may run past the end, where it
// reads zeros, so its user checks overran() once and not at every read.
struct BitReader {
  // The zero bytes that must follow the data.
  static constexpr int64_t kPadding = 16;
  // How many bits of a window are sure to be the data's.
  static constexpr int kWindowBits = 57;

  bool overran() const { return position > end; }

  // The next bits after `skipped` bytes, which are 8 at most. Requires
  // !overran().
  uint64_t Window(int skipped = 0) const {
    uint64_t word;
    std::memcpy(&word, data + (position >> 3) + skipped, sizeof word);
    if (std::endian::native == std::endian::little)
      word = __builtin_bswap64(word);
    return word << (position & 7);
  }

  // Up to 32 bits.
  uint32_t Unsigned(int bits) {
    const uint64_t word = overran() ? 0 : Window();
    position += bits;
    return static_cast<uint32_t>(word >> 32 >> (32 - bits));
  }
  int32_t Signed(int bits) {
    if (bits == 0) return 0;
    return static_cast<int32_t>(Unsigned(bits) << (32 - bits)) >> (32 - bits);
  }

  // Counts the zeros before the next one.
  int64_t Unary() {
    const int64_t start = position;
    while (!overran()) {
      const int zeros = std::countl_zero(Window());
      position += std::min(zeros + 1, kWindowBits);
      if (zeros < kWindowBits) break;
    }
    return position - start - 1;
  }

  const uint8_t* data;
  // In bits.
  int64_t end;
  int64_t position = 0;
};

}  // namespace shapeline::internal
