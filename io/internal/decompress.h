#pragma once

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "shapeline/storage/internal/byte_source.h"

namespace shapeline::internal {

// Bytes that are read once, from first to last.
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  // The next bytes, which live until the next call. Empty only at the end. A
  // checksum comes last, so the bytes of a damaged stream may precede its
  // error.
  virtual absl::StatusOr<std::string_view> Next() = 0;

  virtual bool compressed() const = 0;
};

// The content of gzip or zstd data, which its first bytes show; any other data
// as it is. Members or frames that follow each other are joined. A few bytes
// can hold gigabytes, so a caller that keeps them needs a limit.
absl::StatusOr<std::unique_ptr<ByteStream>> Decompress(
    std::unique_ptr<ByteSource> source);

}  // namespace shapeline::internal
