#include "shapeline/base/text.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "shapeline/base/url.h"

namespace shapeline::internal {

std::string Quote(std::string_view text) {
  return Cat('"', absl::Utf8SafeCEscape(Redacted(text)), '"');
}

std::string CountOf(int64_t count, std::string_view one,
                    std::string_view many) {
  if (count == 1) return Cat("1 ", one);
  return many.empty() ? Cat(count, ' ', one, 's') : Cat(count, ' ', many);
}

std::string ListLines(std::string_view things,
                      const std::vector<std::string>& lines, int64_t total) {
  total = std::max<int64_t>(total, std::ssize(lines));
  const int64_t shown = std::min<int64_t>(std::ssize(lines), kMostListedLines);
  std::string text = Cat(total, ' ', things, ':');
  for (int64_t i = 0; i < shown; ++i) text += "\n  " + lines[i];
  if (total > shown) text += Cat("\n  and ", total - shown, " more");
  return text;
}

}  // namespace shapeline::internal
