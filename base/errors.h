// Making statuses, and passing them up.
#pragma once

#include <exception>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "shapeline/base/text.h"  // IWYU pragma: export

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

// `status` with the payloads of `cause`, such as its exception.
absl::Status CausedBy(absl::Status status, const absl::Status& cause);

// "`context`: message", with the same code and payloads. Ok stays ok.
absl::Status WithContext(std::string_view context, const absl::Status& status);

// pipeline/errors.h describes these four.
absl::Status StatusFromException(const std::exception_ptr& exception);
std::exception_ptr ExceptionOf(const absl::Status& error);
absl::Status MarkFatal(absl::Status error);
bool IsFatal(const absl::Status& error);

// Returns `function()`, or its exception as a status.
template <typename Function>
auto Guard(const Function& function) -> decltype(function()) {
  try {
    return function();
  } catch (...) {
    return StatusFromException(std::current_exception());
  }
}

}  // namespace shapeline::internal
