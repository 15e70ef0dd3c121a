// Hashes that are wide enough to stand for one of billions of values. They are
// the same in every process and release.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <string_view>

namespace shapeline::internal {

struct Hash128 {
  uint64_t low = 0;
  uint64_t high = 0;
};

// XXH3.
Hash128 HashBytes128(std::string_view bytes);

// Of integers, strings and other hashes, in order.
template <typename... Parts>
Hash128 Hash128Of(const Parts&... parts) {
  const auto widen = []<typename Part>(const Part& part) -> Hash128 {
    if constexpr (std::integral<Part>) {
      return {static_cast<uint64_t>(part)};
    } else if constexpr (std::same_as<Part, Hash128>) {
      return part;
    } else {
      return HashBytes128(part);
    }
  };
  const std::array<Hash128, sizeof...(parts)> all = {widen(parts)...};
  return HashBytes128({reinterpret_cast<const char*>(all.data()), sizeof(all)});
}

}  // namespace shapeline::internal
