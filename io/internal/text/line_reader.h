// The one place where bytes become text; read_text.h says how.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>

#include "shapeline/io/internal/decompress.h"
#include "shapeline/io/read_limits.h"

namespace shapeline::internal {

// Holds one line at a time. Errors give the line, but not the file.
class LineReader {
 public:
  static constexpr int64_t kNoLimit = std::numeric_limits<int64_t>::max();

  // The limits are on a line and on the whole text, after decompression.
  static absl::StatusOr<LineReader> Open(const std::string& path,
                                         int64_t line_bytes,
                                         int64_t text_bytes = kNoLimit);
  static absl::StatusOr<LineReader> Open(std::unique_ptr<ByteSource> source,
                                         int64_t line_bytes,
                                         int64_t text_bytes = kNoLimit);

  // False at the end of the file.
  absl::StatusOr<bool> Next();

  // Passes over the next lines that are plain ASCII and already in memory, if
  // any. They come with their ends, and live until the next call of Next.
  std::string_view TakePlainLines();

  // Without its end.
  const std::string& line() const { return line_; }
  // Only the last may lack one.
  bool has_line_end() const { return has_line_end_; }
  // From 1.
  int64_t number() const { return number_; }

 private:
  // False at the end of the file.
  absl::StatusOr<bool> Refill();
  absl::Status CheckEncoding();

  std::unique_ptr<ByteStream> bytes_;
  int64_t line_bytes_ = 0;
  int64_t text_bytes_ = 0;
  int64_t bytes_taken_ = 0;
  std::string_view block_;    // What is left of it.
  bool has_returns_ = false;  // In the block.
  bool after_return_ = false;
  std::string line_;
  bool has_line_end_ = false;
  int64_t number_ = 0;
};

absl::Status ReadWholeText(const std::string& path, const ReadLimits& limits,
                           std::string& text);
absl::Status ReadWholeText(std::unique_ptr<ByteSource> source,
                           const ReadLimits& limits, std::string& text);

// Without the spaces and tabs around it.
std::string_view TrimBlanks(std::string_view text);

// Whether it has a control, a format or an unusual space character.
bool HasInvisible(std::string_view text);

// With each byte that is not UTF-8 as an octal escape of C.
std::string EscapeNonUtf8(std::string_view text);

// The start of a UTF-8 text in quotes, with what is invisible as "<U+00A0>".
std::string ShowText(std::string_view text);

}  // namespace shapeline::internal
