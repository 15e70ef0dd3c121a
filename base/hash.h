// Hashes that are the same in every process and release. Orders, draws, splits
// and saved fingerprints all follow from them, so they must never change.
#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>

namespace shapeline::internal {

// The finaliser of SplitMix64 (Steele, Lea and Flood, 2014): a bijection.
constexpr uint64_t Scramble(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// XXH3.
uint64_t HashBytes(std::string_view bytes);

// Of integers and strings, in order.
template <typename... Parts>
uint64_t HashOf(const Parts&... parts) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  const auto word = []<typename Part>(const Part& part) {
    if constexpr (std::integral<Part>) {
      return static_cast<uint64_t>(part);
    } else {
      return HashBytes(part);
    }
  };
  uint64_t hash = 0;
  ((hash = Scramble((hash + kGoldenRatio) ^ word(parts))), ...);
  return hash;
}

}  // namespace shapeline::internal
