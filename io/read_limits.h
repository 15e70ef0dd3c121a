#pragma once

#include <cstdint>

namespace shapeline {

// What a reader accepts. A file past a limit is refused before its values are
// read, and the error names the limit.
struct ReadLimits {
  // Of an image.
  int64_t pixels = int64_t{1} << 27;
  // Of an audio file, over all channels, and of a compressed array.
  int64_t samples = int64_t{1} << 32;
  // All that comes before an image's pixels or an array's values.
  int64_t header_bytes = int64_t{64} << 20;
  // Of a text that is read whole.
  int64_t text_bytes = int64_t{1} << 30;
  // Of a line that is a record, and of a manifest's row.
  int64_t line_bytes = int64_t{16} << 20;
  // Of the objects and lists in a line of JSON.
  int nesting = 64;
};

}  // namespace shapeline
