// The errors that all readers word alike.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "shapeline/base/errors.h"
#include "shapeline/pipeline/shape.h"

namespace shapeline::internal {

// No deflate stream grows by more than this factor, so a header that promises
// more is wrong.
inline constexpr int64_t kMostInflation = 1032;

// `limit_name` is a member of ReadLimits.
inline absl::Status OverLimit(std::string_view what, int64_t limit,
                              std::string_view limit_name) {
  return BadData(what, ", beyond the limit of ", limit, "; raise `limits.",
                 limit_name, '`');
}

inline absl::Status CheckUnchanged(const Shape& planned, const Shape& found) {
  if (found == planned) return absl::OkStatus();
  return BadData(
      "the file has changed since it was indexed: expected the extents ",
      planned, ", but found ", found);
}

// Returns `read()`, with the file's name before its error or exception.
template <typename Read>
auto NamingFile(const std::string& path, const Read& read) -> decltype(read()) {
  auto result = Guard(read);
  if (result.ok()) return result;
  return WithContext(Quote(path), result.status());
}

}  // namespace shapeline::internal
