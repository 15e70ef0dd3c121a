#include "shapeline/ops/internal/text/tokens.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <memory>
#include <span>
#include <vector>

#include "absl/strings/str_format.h"
#include "shapeline/base/errors.h"

namespace shapeline::internal {
namespace {

const utf8proc_uint8_t* BytesOf(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

absl::Status AppendNormalized(std::string_view text, Normalization form,
                              std::string& out) {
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
  out.append(reinterpret_cast<const char*>(bytes), size);
  return absl::OkStatus();
}

// Whether the form keeps this character, and never joins it to or swaps it with
// one before it. Beyond the Basic Multilingual Plane none counts as stable.
bool IsStable(int32_t code, std::string_view character, Normalization form) {
  constexpr int32_t kPlane = 0x10000;
  enum Answer : uint8_t { kUnknown, kNo, kYes };
  static std::array<std::array<std::atomic<Answer>, kPlane>, 3> answers;
  if (code >= kPlane) return false;
  std::atomic<Answer>& answer = answers[static_cast<int>(form) - 1][code];
  if (answer.load(std::memory_order_relaxed) == kUnknown) {
    // Only marks and Hangul's jamo join what is before them.
    const utf8proc_category_t category = utf8proc_category(code);
    const bool joins =
        category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_MC ||
        category == UTF8PROC_CATEGORY_ME || (code >= 0x1100 && code < 0x1200);
    std::string alone;
    const bool kept =
        AppendNormalized(character, form, alone).ok() && alone == character;
    answer.store(kept && !joins ? kYes : kNo, std::memory_order_relaxed);
  }
  return answer.load(std::memory_order_relaxed) == kYes;
}

}  // namespace

size_t SkipAscii(std::string_view text, size_t at) {
  for (uint64_t words[2] = {}; at + sizeof(words) <= text.size();
       at += sizeof(words)) {
    std::memcpy(words, text.data() + at, sizeof(words));
    if (((words[0] | words[1]) & 0x8080808080808080) != 0) break;
  }
  while (at < text.size() && static_cast<uint8_t>(text[at]) < 0x80) ++at;
  return at;
}

// Text can be cut before a stable character and normalised in pieces (UAX #15,
// section 9.1), so the library sees only the runs of others, each with the one
// before it. ASCII is stable but for its case.
absl::StatusOr<std::string_view> Normalized(std::string_view text,
                                            Normalization form,
                                            std::string& buffer) {
  if (form == Normalization::kNone) return text;
  const bool folds = form == Normalization::kNfkcCaseFold;
  buffer.clear();
  size_t copied = 0;
  const auto copy_until = [&](size_t end) {
    const size_t first = buffer.size();
    buffer += text.substr(copied, end - copied);
    if (!folds) return;
    for (char& byte : std::span(buffer).subspan(first)) {
      byte = static_cast<char>(byte >= 'A' && byte <= 'Z' ? byte + ('a' - 'A')
                                                          : byte);
    }
  };
  size_t at = 0;
  // Moves past the next character, if whether it is stable is as asked.
  const auto advance_if = [&](bool stable) {
    if (at == text.size()) return false;
    int32_t code = 0;
    const int64_t size = FirstCodePoint(text.substr(at), code);
    const bool found =
        size == 1 || (size > 1 && IsStable(code, text.substr(at, size), form));
    if (found != stable) return false;
    at += std::max<int64_t>(size, 1);
    return true;
  };
  for (size_t previous = 0; at < text.size();) {
    if (static_cast<uint8_t>(text[at]) < 0x80) {
      at = SkipAscii(text, at);
      previous = at - 1;
    } else if (const size_t start = at; advance_if(true)) {
      previous = start;
    } else {
      while (advance_if(false)) {
      }
      buffer.reserve(text.size());
      copy_until(previous);
      SL_RETURN_IF_ERROR(
          AppendNormalized(text.substr(previous, at - previous), form, buffer));
      copied = at;
    }
  }
  if (copied == 0 && !folds) return text;
  copy_until(text.size());
  return buffer;
}

int64_t FirstCodePoint(std::string_view text, int32_t& code) {
  return utf8proc_iterate(BytesOf(text), std::ssize(text), &code);
}

bool IsWhiteSpace(int32_t code) {
  if (code < 0x80) return code == ' ' || (code >= '\t' && code <= '\r');
  const utf8proc_category_t category = utf8proc_category(code);
  return code == 0x85 || category == UTF8PROC_CATEGORY_ZS ||
         category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

absl::Status NotUtf8At(size_t byte) {
  return BadData("it is not UTF-8 at byte ", byte);
}

absl::Status RequireUtf8(std::string_view text) {
  for (size_t at = SkipAscii(text, 0); at < text.size();) {
    int32_t code = 0;
    const int64_t size = FirstCodePoint(text.substr(at), code);
    if (size < 0) return NotUtf8At(at);
    at = SkipAscii(text, at + size);
  }
  return absl::OkStatus();
}

absl::Status RequireIdsBelow(int32_t size, absl::Span<const int32_t> ids) {
  // Without an early exit the loop is vectorised.
  uint32_t signs = 0;
  for (const uint32_t id : ids) signs |= id | (size - 1U - id);
  if (signs >> 31 == 0) return absl::OkStatus();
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
