// Writing messages, and passing statuses up.
#pragma once

#include <exception>
#include <functional>
#include <locale>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"

#define SL_RETURN_IF_ERROR(...)                                    \
  do {                                                             \
    if (absl::Status sl_status = (__VA_ARGS__); !sl_status.ok()) { \
      return sl_status;                                            \
    }                                                              \
  } while (false)

#define SL_ASSIGN_OR_RETURN(target, ...) \
  SL_ASSIGN_OR_RETURN_VIA(SL_PASTE(sl_result_, __LINE__), target, __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define SL_ASSIGN_OR_RETURN_VIA(result, target, ...)   \
  auto result = (__VA_ARGS__);                         \
  if (!result.ok()) return std::move(result).status(); \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define SL_PASTE(a, b) SL_PASTE_EXPANDED(a, b)
#define SL_PASTE_EXPANDED(a, b) a##b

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

// A user's text, in quotes, with control characters escaped.
std::string Quote(std::string_view text);

// "N things:" and then the lines, indented.
std::string ListLines(std::string_view things,
                      const std::vector<std::string>& lines);

// A mistake in the program.
template <typename... Pieces>
absl::Status Invalid(const Pieces&... pieces) {
  return absl::InvalidArgumentError(Cat(pieces...));
}

// A fault in the data.
template <typename... Pieces>
absl::Status BadData(const Pieces&... pieces) {
  return absl::DataLossError(Cat(pieces...));
}

// "`context`: message", with the same code. Ok stays ok.
absl::Status WithContext(std::string_view context, const absl::Status& status);

// Returns `function()`, or its exception as a status.
template <typename Function>
auto Guard(const Function& function) -> decltype(function()) {
  try {
    return function();
  } catch (const std::exception& exception) {
    return absl::UnknownError(Cat("exception: ", exception.what()));
  } catch (...) {
    return absl::UnknownError("exception of an unknown type");
  }
}

}  // namespace shapeline::internal
