#include "shapeline/base/errors.h"

#include <algorithm>

#include "absl/strings/escaping.h"

namespace shapeline::internal {

std::string Quote(std::string_view text) {
  return Cat('"', absl::Utf8SafeCEscape({text.data(), text.size()}), '"');
}

std::string ListLines(std::string_view things,
                      const std::vector<std::string>& lines) {
  constexpr size_t kMostLines = 10000;
  std::string text = Cat(lines.size(), ' ', things, ':');
  for (size_t i = 0; i < std::min(lines.size(), kMostLines); ++i) {
    text += "\n  " + lines[i];
  }
  if (lines.size() > kMostLines) {
    text += Cat("\n  and ", lines.size() - kMostLines, " more");
  }
  return text;
}

absl::Status WithContext(std::string_view context, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), Cat(context, ": ", status.message())};
}

}  // namespace shapeline::internal
