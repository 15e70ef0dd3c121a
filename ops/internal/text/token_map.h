#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"

namespace shapeline::internal {

// A number for each token, which is 0 until it is set. Most tokens are short,
// and are looked up as integers.
class TokenMap {
 public:
  int64_t& operator[](std::string_view token) {
    if (token.size() == 1) return bytes_[static_cast<uint8_t>(token[0])];
    return token.size() < 8 ? short_[Pack(token)] : long_[ToAbsl(token)];
  }

  int64_t Get(std::string_view token) const {
    if (token.size() == 1) return bytes_[static_cast<uint8_t>(token[0])];
    return token.size() < 8 ? Find(short_, Pack(token))
                            : Find(long_, ToAbsl(token));
  }

  // Calls `visit(token, number)` for those that are not 0, in no order.
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    for (int byte = 0; byte < 256; ++byte) {
      if (bytes_[byte] != 0)
        visit(std::string(1, static_cast<char>(byte)), bytes_[byte]);
    }
    for (const auto& [packed, number] : short_) {
      std::string token(packed >> 56, 0);
      for (size_t i = 0; i < token.size(); ++i)
        token[i] = static_cast<char>(packed >> (8 * i));
      if (number != 0) visit(token, number);
    }
    for (const auto& [token, number] : long_) {
      if (number != 0) visit(token, number);
    }
  }

 private:
  // Its bytes from the lowest up, and its size in the highest.
  static uint64_t Pack(std::string_view token) {
    const size_t size = token.size();
    const auto pair = [&](size_t at) {
      return (uint64_t{static_cast<uint8_t>(token[at])} |
              uint64_t{static_cast<uint8_t>(token[at + 1])} << 8)
             << (8 * at);
    };
    if (size == 0) return 0;
    // Pairs that may overlap spare a branch on the size.
    const size_t last = size - 2;
    return uint64_t{size} << 56 | pair(0) | pair(std::min<size_t>(2, last)) |
           pair(std::min<size_t>(4, last)) | pair(last);
  }

  // Debian's Abseil has a string_view of its own.
  static absl::string_view ToAbsl(std::string_view token) {
    return {token.data(), token.size()};
  }

  template <typename Map, typename Key>
  static int64_t Find(const Map& map, Key key) {
    const auto found = map.find(key);
    return found == map.end() ? 0 : found->second;
  }

  std::array<int64_t, 256> bytes_ = {};
  absl::flat_hash_map<uint64_t, int64_t> short_;
  absl::flat_hash_map<std::string, int64_t> long_;
};

}  // namespace shapeline::internal
