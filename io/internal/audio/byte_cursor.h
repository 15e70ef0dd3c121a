#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>

#include "shapeline/storage/internal/byte_source.h"

namespace shapeline::internal {

// A ByteSource as the callbacks of C libraries want it: with a position, and
// with its first error kept for later.
class ByteCursor {
 public:
  explicit ByteCursor(ByteSource& bytes) : bytes_(bytes) {}

  int64_t size() const { return bytes_.size(); }
  int64_t offset() const { return offset_; }
  const absl::Status& error() const { return error_; }

  // As lseek.
  int64_t Seek(int64_t offset, int whence) {
    const int64_t from = whence == SEEK_CUR   ? offset_
                         : whence == SEEK_END ? size()
                                              : 0;
    if (__builtin_add_overflow(offset, from, &offset) || offset < 0) return -1;
    return offset_ = offset;
  }

  // Returns how many bytes it read: 0 at the end, and after an error.
  int64_t Read(void* out, int64_t most) {
    const absl::StatusOr<int64_t> read =
        bytes_.Read(offset_, absl::MakeSpan(static_cast<std::byte*>(out),
                                            std::max<int64_t>(most, 0)));
    error_.Update(read.status());
    offset_ += read.value_or(0);
    return read.value_or(0);
  }

 private:
  ByteSource& bytes_;
  int64_t offset_ = 0;
  absl::Status error_;
};

}  // namespace shapeline::internal
