#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "shapeline/base/errors.h"
#include "shapeline/pipeline/vocabulary.h"

namespace shapeline::internal {

// The text in that form. It lies in `buffer`, unless it is `text` itself.
absl::StatusOr<std::string_view> Normalized(std::string_view text,
                                            Normalization form,
                                            std::string& buffer);

// The bytes of the first code point, or a negative number if it is not UTF-8.
int64_t FirstCodePoint(std::string_view text, int32_t& code);

// The place of the first byte from `at` on that is not ASCII, or the end.
size_t SkipAscii(std::string_view text, size_t at);

// Unicode's White_Space property.
bool IsWhiteSpace(int32_t code);

absl::Status NotUtf8At(size_t byte);

// How many of the first bytes are ASCII, and above the space. It may stop short
// by up to 7 bytes at the text's end.
inline size_t CountVisibleAscii(std::string_view text) {
  size_t count = 0;
  if constexpr (std::endian::native != std::endian::little) return count;
  for (uint64_t eight = 0; count + 8 <= text.size(); count += 8) {
    std::memcpy(&eight, text.data() + count, 8);
    const uint64_t others =
        ((eight - 0x2121212121212121) | eight) & 0x8080808080808080;
    if (others != 0) return count + std::countr_zero(others) / 8;
  }
  return count;
}

// Normalises and cuts a text as the options say, until `visit(token)` returns
// false. The tokens lie in `text` or `buffer`.
template <typename Visit>
[[gnu::flatten]] absl::Status ForEachToken(std::string_view text,
                                           const VocabularyOptions& options,
                                           std::string& buffer, Visit visit) {
  SL_ASSIGN_OR_RETURN(text, Normalized(text, options.normalization, buffer));
  if (options.unit == TokenUnit::kWhole) {
    visit(text);
    return absl::OkStatus();
  }
  const char* const bytes = text.data();
  const size_t end = text.size();
  if (options.unit == TokenUnit::kCharacter) {
    for (size_t at = 0; at < end;) {
      if (static_cast<uint8_t>(bytes[at]) < 0x80) {
        // A short run stays in the cache between the two loops.
        const size_t stop = SkipAscii(text.substr(0, at + 4096), at);
#pragma GCC unroll 4
        for (; at < stop; ++at) {
          if (!visit(std::string_view(bytes + at, 1))) return absl::OkStatus();
        }
        continue;
      }
      int32_t code = 0;
      const int64_t size = FirstCodePoint(text.substr(at), code);
      if (size < 0) return NotUtf8At(at);
      if (!visit(std::string_view(bytes + at, size))) break;
      at += size;
    }
    return absl::OkStatus();
  }
  for (size_t word = 0, at = 0; word < end;) {
    at += CountVisibleAscii(text.substr(at));
    int32_t code = at < end ? static_cast<uint8_t>(bytes[at]) : ' ';
    const int64_t size =
        code < 0x80 ? 1 : FirstCodePoint(text.substr(at), code);
    if (size < 0) return NotUtf8At(at);
    if (code == ' ' || IsWhiteSpace(code)) {
      if (word < at && !visit(std::string_view(bytes + word, at - word))) break;
      word = at + size;
    }
    at += size;
  }
  return absl::OkStatus();
}

// The token in quotes, and the code points of what in it is not ASCII, since
// that may be invisible or look like something else.
std::string ShowToken(std::string_view token);

absl::Status RequireUtf8(std::string_view text);
absl::Status RequireIdsBelow(int32_t size, absl::Span<const int32_t> ids);

}  // namespace shapeline::internal
