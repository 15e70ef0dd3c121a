// Writing messages.
#pragma once

#include <cstdint>
#include <functional>
#include <locale>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace shapeline::internal {

// Unlike absl::StrCat it takes all that can be streamed, std::string_view too.
template <typename... Pieces>
[[gnu::cold]] std::string Cat(const Pieces&... pieces) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  (out << ... << pieces);
  return out.str();
}

template <typename Items, typename Format = std::identity>
std::string Join(const Items& items, std::string_view separator,
                 const Format& format = {}) {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    if (!std::exchange(first, false)) text += separator;
    text += Cat(format(item));
  }
  return text;
}

// A user's text, in quotes, with control characters escaped. A URL loses its
// password and query.
std::string Quote(std::string_view text);

// "1 field" or "2 fields". The plural is `one` and an s, unless it is given.
std::string CountOf(int64_t count, std::string_view one,
                    std::string_view many = {});

// The most lines that ListLines shows.
inline constexpr int64_t kMostListedLines = 10000;

// "N things:" and then the lines, indented. If there are too many things to
// show, `lines` need hold only the first, and `total` gives their number.
std::string ListLines(std::string_view things,
                      const std::vector<std::string>& lines, int64_t total = 0);

}  // namespace shapeline::internal
