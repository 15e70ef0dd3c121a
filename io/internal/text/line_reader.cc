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

// Whether all bytes are from 1 to 127. It has no branch, to be vectorised.
bool IsPlainAscii(std::string_view text) {
  uint8_t bits = 0;
  for (const char byte : text) bits |= byte | static_cast<uint8_t>(byte - 1);
  return bits < 0x80;
}

// Tables and texts also come in these, which would pass for a wrong encoding.
absl::Status RefuseBinaryFormat(ByteSource& source) {
  struct Format {
    size_t offset;
    std::string_view signature;
    const char* cause;
  };
  constexpr Format kFormats[] = {
      {4, "1AY&SY", "compressed with bzip2; decompress it with `bzip2 -d`"},
      {0, "\xFD\x37zXZ", "compressed with xz; decompress it with `xz -d`"},
      {0, "\x04\x22\x4D\x18",
       "compressed with LZ4; decompress it with `lz4 -d`"},
      {0, "PK\3\4",
       "a ZIP archive or a spreadsheet; unpack it, or save it as CSV"},
      {0, "\xD0\xCF\x11\xE0", "an Office document; save it as CSV or text"},
      {0, "PAR1\x15", "a Parquet file; save it as CSV or JSON Lines"},
  };
  SL_ASSIGN_OR_RETURN(const std::string start, source.Peek(0, 16));
  for (const auto& [offset, signature, cause] : kFormats) {
    if (start.size() > offset &&
        start.compare(offset, signature.size(), signature) == 0 &&
        (offset == 0 || start.starts_with("BZh"))) {
      return BadData("expected text, but it is ", cause);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<LineReader> LineReader::Open(const std::string& path,
                                            int64_t line_bytes,
                                            int64_t text_bytes) {
  SL_ASSIGN_OR_RETURN(std::unique_ptr<ByteSource> source, OpenFile(path));
  return Open(std::move(source), line_bytes, text_bytes);
}

absl::StatusOr<LineReader> LineReader::Open(std::unique_ptr<ByteSource> source,
                                            int64_t line_bytes,
                                            int64_t text_bytes) {
  SL_RETURN_IF_ERROR(RefuseBinaryFormat(*source));
  const int64_t size = source->size();
  LineReader reader;
  reader.line_bytes_ = line_bytes;
  SL_ASSIGN_OR_RETURN(reader.bytes_, Decompress(std::move(source)));
  reader.text_bytes_ = text_bytes;
  if (!reader.bytes_->compressed() && size > text_bytes) {
    return OverLimit(Cat("it has ", size, " bytes"), text_bytes, "text_bytes");
  }
  return reader;
}

absl::StatusOr<bool> LineReader::Refill() {
  SL_ASSIGN_OR_RETURN(block_, bytes_->Next());
  bytes_taken_ += std::ssize(block_);
  if (bytes_taken_ > text_bytes_) {
    return OverLimit("it decompresses to too many bytes", text_bytes_,
                     "text_bytes");
  }
  has_returns_ = block_.find('\r') != std::string_view::npos;
  return !block_.empty();
}

absl::StatusOr<bool> LineReader::Next() {
  line_.clear();
  has_line_end_ = false;
  while (!has_line_end_) {
    if (block_.empty()) {
      SL_ASSIGN_OR_RETURN(const bool more, Refill());
      if (!more && line_.empty()) return false;
      if (!more) break;
    }
    if (std::exchange(after_return_, false) && block_[0] == '\n') {
      block_.remove_prefix(1);
      continue;
    }
    const auto is_end = [](char byte) { return byte == '\n' || byte == '\r'; };
    const std::string_view piece = block_.substr(
        0, has_returns_ ? std::ranges::find_if(block_, is_end) - block_.begin()
                        : block_.find('\n'));
    if (std::ssize(line_) + std::ssize(piece) > line_bytes_) {
      return OverLimit(Cat("line ", number_ + 1, " has too many bytes"),
                       line_bytes_, "line_bytes");
    }
    line_ += piece;
    has_line_end_ = piece.size() < block_.size();
    after_return_ = has_line_end_ && block_[piece.size()] == '\r';
    block_.remove_prefix(piece.size() + (has_line_end_ ? 1 : 0));
  }
  ++number_;
  if (IsPlainAscii(line_)) return true;
  // Files that were joined have a mark at the start of each.
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  size_t marks = 0;
  while (std::string_view(line_).substr(marks).starts_with(kByteOrderMark)) {
    marks += kByteOrderMark.size();
  }
  line_.erase(0, marks);
  SL_RETURN_IF_ERROR(CheckEncoding());
  return true;
}

std::string_view LineReader::TakePlainLines() {
  if (has_returns_ || after_return_ || line_bytes_ != kNoLimit) return {};
  constexpr size_t kStep = 128;
  size_t plain = 0;
  int64_t ends = 0;
  for (; plain + kStep <= block_.size(); plain += kStep) {
    const std::string_view piece(block_.data() + plain, kStep);
    if (!IsPlainAscii(piece)) break;
    uint8_t count = 0;  // A narrow count fills the vectors.
    for (const char byte : piece) count += byte == '\n' ? 1 : 0;
    ends += count;
  }
  const std::string_view lines =
      block_.substr(0, block_.substr(0, plain).rfind('\n') + 1);
  block_.remove_prefix(lines.size());
  number_ += ends;
  return lines;
}

absl::Status LineReader::CheckEncoding() {
  for (std::string_view rest = line_; !rest.empty();) {
    int32_t code = static_cast<uint8_t>(rest[0]);
    const int64_t size = code < 0x80 ? 1 : FirstCodePoint(rest, code);
    // Zeros are valid, but only UTF-16 and binary files have them.
    if (size < 0 || code == 0) {
      // Damage may be the cause, which only the checksum at the end shows.
      const int64_t enough = bytes_taken_ + (int64_t{1} << 28);
      for (bool more = bytes_->compressed(); more && bytes_taken_ < enough;) {
        SL_ASSIGN_OR_RETURN(more, Refill());
      }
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
  SL_ASSIGN_OR_RETURN(std::unique_ptr<ByteSource> source, OpenFile(path));
  return ReadWholeText(std::move(source), limits, text);
}

absl::Status ReadWholeText(std::unique_ptr<ByteSource> source,
                           const ReadLimits& limits, std::string& text) {
  const int64_t size = source->size();
  SL_ASSIGN_OR_RETURN(LineReader lines,
                      LineReader::Open(std::move(source), LineReader::kNoLimit,
                                       limits.text_bytes));
  text.clear();
  text.reserve(std::min(size, limits.text_bytes));
  while (true) {
    SL_ASSIGN_OR_RETURN(const bool more, lines.Next());
    if (!more) return absl::OkStatus();
    text += lines.line();
    if (lines.has_line_end()) text += '\n';
    text += lines.TakePlainLines();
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
