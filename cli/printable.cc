#include "shapeline/cli/printable.h"

#include <utf8proc.h>

#include "absl/strings/str_format.h"

namespace shapeline::cli {

std::string Printable(std::string_view text, std::string_view kept) {
  std::string shown;
  while (!text.empty()) {
    int32_t point = 0;
    const int64_t size =
        utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()),
                         std::ssize(text), &point);
    // These reverse the text that follows.
    const bool overrides = point == 0x202D || point == 0x202E;
    if (size > 0 &&
        ((utf8proc_category(point) != UTF8PROC_CATEGORY_CC && !overrides) ||
         kept.find(text[0]) != std::string_view::npos)) {
      shown += text.substr(0, size);
    } else if (size > 1) {
      absl::StrAppendFormat(&shown, "\\u%04x", point);
    } else if (text[0] == '\t' || text[0] == '\n') {
      shown += text[0] == '\t' ? "\\t" : "\\n";
    } else {
      absl::StrAppendFormat(&shown, "\\x%02x", static_cast<uint8_t>(text[0]));
    }
    text.remove_prefix(size > 0 ? size : 1);
  }
  return shown;
}

}  // namespace shapeline::cli
