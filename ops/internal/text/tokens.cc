#include "shapeline/ops/internal/text/tokens.h"

#include <utf8proc.h>

#include <cstdlib>
#include <memory>
#include <vector>

#include "absl/strings/str_format.h"
#include "shapeline/base/errors.h"

namespace shapeline::internal {
namespace {

const utf8proc_uint8_t* BytesOf(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

// The bytes of the first code point, or a negative number if it is not UTF-8.
int64_t FirstCodePoint(std::string_view text, int32_t& code) {
  return utf8proc_iterate(BytesOf(text), std::ssize(text), &code);
}

absl::StatusOr<std::string> Normalized(std::string_view text,
                                       Normalization form) {
  int flags = UTF8PROC_STABLE | UTF8PROC_COMPOSE;
  if (form != Normalization::kNfc) flags |= UTF8PROC_COMPAT;
  if (form == Normalization::kNfkcCaseFold) {
    flags |= UTF8PROC_CASEFOLD | UTF8PROC_IGNORE;
  }
  utf8proc_uint8_t* bytes = nullptr;
  const int64_t size = utf8proc_map(BytesOf(text), std::ssize(text), &bytes,
                                    static_cast<utf8proc_option_t>(flags));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(bytes,
                                                                 std::free);
  if (size < 0) return BadData("cannot normalise it: ", utf8proc_errmsg(size));
  return std::string(reinterpret_cast<const char*>(bytes), size);
}

// Unicode's White_Space property.
bool IsWhiteSpace(int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return (code >= '\t' && code <= '\r') || code == 0x85 ||
         category == UTF8PROC_CATEGORY_ZS || category == UTF8PROC_CATEGORY_ZL ||
         category == UTF8PROC_CATEGORY_ZP;
}

}  // namespace

absl::Status ForEachToken(
    std::string_view text, const VocabularyOptions& options,
    absl::FunctionRef<absl::Status(std::string_view)> visit) {
  std::string normal;
  if (options.normalization != Normalization::kNone) {
    SL_ASSIGN_OR_RETURN(normal, Normalized(text, options.normalization));
    text = normal;
  }
  if (options.unit == TokenUnit::kWhole) return visit(text);
  size_t word = 0;  // Where the one that is under way begins.
  for (size_t at = 0; at < text.size();) {
    int32_t code = 0;
    const int64_t size = FirstCodePoint(text.substr(at), code);
    if (size < 0) return BadData("it is not UTF-8 at byte ", at);
    if (options.unit == TokenUnit::kCharacter) {
      SL_RETURN_IF_ERROR(visit(text.substr(at, size)));
      word = at + size;
    } else if (IsWhiteSpace(code)) {
      if (word < at) SL_RETURN_IF_ERROR(visit(text.substr(word, at - word)));
      word = at + size;
    }
    at += size;
  }
  return word < text.size() ? visit(text.substr(word)) : absl::OkStatus();
}

absl::Status RequireUtf8(std::string_view text) {
  return ForEachToken(text, {.unit = TokenUnit::kCharacter},
                      [](std::string_view) { return absl::OkStatus(); });
}

absl::Status RequireIdsBelow(int32_t size, absl::Span<const int32_t> ids) {
  for (const int32_t id : ids) {
    if (id >= 0 && id < size) continue;
    return BadData("the id ", id, " is not in [0, ", size, ')');
  }
  return absl::OkStatus();
}

std::string ShowToken(std::string_view token) {
  std::vector<std::string> codes;
  for (std::string_view rest = token; !rest.empty();) {
    int32_t code = 0;
    const int64_t size = FirstCodePoint(rest, code);
    if (size < 0) return Cat(Quote(token), " (not UTF-8)");
    if (size > 1) codes.push_back(absl::StrFormat("U+%04X", code));
    rest.remove_prefix(size);
  }
  if (codes.empty()) return Quote(token);
  return Cat(Quote(token), " (with ", Join(codes, " "), ')');
}

}  // namespace shapeline::internal
