#include "shapeline/io/internal/text/line_reader.h"

#include <utf8proc.h>

#include <algorithm>
#include <utility>

#include "absl/strings/str_format.h"
#include "shapeline/io/internal/file_errors.h"

namespace shapeline::internal {
namespace {

// Returns its size in bytes, which is negative if the text is not UTF-8.
int64_t FirstCodePoint(std::string_view text, int32_t& code) {
  return utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()),
                          std::ssize(text), &code);
}

bool IsInvisible(int32_t code) {
  // The categories from here on are separators, controls and formats.
  return code != ' ' && utf8proc_category(code) >= UTF8PROC_CATEGORY_ZS;
}

}  // namespace

absl::StatusOr<LineReader> LineReader::Open(const std::string& path,
                                            int64_t line_bytes) {
  LineReader reader;
  reader.line_bytes_ = line_bytes;
  SL_ASSIGN_OR_RETURN(reader.bytes_, OpenFile(path));
  return reader;
}

absl::StatusOr<bool> LineReader::Refill() {
  if (used_ < block_.size()) return true;
  SL_ASSIGN_OR_RETURN(block_, bytes_->Peek(offset_, 1 << 16));
  offset_ += std::ssize(block_);
  used_ = 0;
  return !block_.empty();
}

absl::StatusOr<bool> LineReader::Next() {
  line_.clear();
  has_line_end_ = false;
  while (!has_line_end_) {
    SL_ASSIGN_OR_RETURN(const bool more, Refill());
    if (!more && line_.empty()) return false;
    if (!more) break;
    if (std::exchange(after_return_, false) && block_[used_] == '\n') {
      ++used_;
      continue;
    }
    const auto begin = block_.begin() + used_;
    const auto end = std::find_if(begin, block_.end(), [](char byte) {
      return byte == '\n' || byte == '\r';
    });
    if (std::ssize(line_) + (end - begin) > line_bytes_) {
      return OverLimit(Cat("line ", number_ + 1, " has too many bytes"),
                       line_bytes_, "line_bytes");
    }
    line_.append(begin, end);
    has_line_end_ = end != block_.end();
    after_return_ = has_line_end_ && *end == '\r';
    used_ = end - block_.begin() + (has_line_end_ ? 1 : 0);
  }
  ++number_;
  // Files that were joined have a mark at the start of each.
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  size_t marks = 0;
  while (line_.compare(marks, kByteOrderMark.size(), kByteOrderMark) == 0) {
    marks += kByteOrderMark.size();
  }
  line_.erase(0, marks);
  SL_RETURN_IF_ERROR(CheckEncoding());
  return true;
}

absl::Status LineReader::CheckEncoding() const {
  for (std::string_view rest = line_; !rest.empty();) {
    int32_t code = static_cast<uint8_t>(rest[0]);
    const int64_t size = code < 0x80 ? 1 : FirstCodePoint(rest, code);
    // Zeros are valid, but only UTF-16 and binary files have them.
    if (size < 0 || code == 0) {
      return BadData(absl::StrFormat(
          "line %d: expected UTF-8 text, but found the byte 0x%02X; save the "
          "file as UTF-8",
          number_, static_cast<uint8_t>(rest[0])));
    }
    rest.remove_prefix(size);
  }
  return absl::OkStatus();
}

absl::Status ReadWholeText(const std::string& path, const ReadLimits& limits,
                           std::string& text) {
  SL_ASSIGN_OR_RETURN(LineReader lines,
                      LineReader::Open(path, limits.text_bytes));
  if (lines.file_bytes() > limits.text_bytes) {
    return OverLimit(Cat("it has ", lines.file_bytes(), " bytes"),
                     limits.text_bytes, "text_bytes");
  }
  text.clear();
  while (true) {
    SL_ASSIGN_OR_RETURN(const bool more, lines.Next());
    if (!more) return absl::OkStatus();
    text += lines.line();
    if (lines.has_line_end()) text += '\n';
  }
}

std::string_view TrimBlanks(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

bool HasInvisible(std::string_view text) {
  for (int32_t code = 0; !text.empty();) {
    const int64_t size = FirstCodePoint(text, code);
    if (size < 0 || IsInvisible(code)) return true;
    text.remove_prefix(size);
  }
  return false;
}

std::string EscapeNonUtf8(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    int32_t code = 0;
    const int64_t size = FirstCodePoint(text, code);
    escaped += size < 0
                   ? absl::StrFormat("\\%03o", static_cast<uint8_t>(text[0]))
                   : std::string(text.substr(0, size));
    text.remove_prefix(std::max<int64_t>(size, 1));
  }
  return escaped;
}

std::string ShowText(std::string_view text) {
  constexpr size_t kMostBytes = 80;
  std::string shown = "\"";
  while (!text.empty() && shown.size() < kMostBytes) {
    int32_t code = 0;
    const int64_t size = FirstCodePoint(text, code);
    if (size < 0) break;
    shown += IsInvisible(code) ? absl::StrFormat("<U+%04X>", code)
                               : std::string(text.substr(0, size));
    text.remove_prefix(size);
  }
  return shown + (text.empty() ? "\"" : "...\"");
}

}  // namespace shapeline::internal
