#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "shapeline/storage/options.h"

namespace shapeline {

// An open file, wherever it is. Reads are buffered, so they may be small. One
// thread at a time.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  virtual int64_t size() const = 0;

  // Returns how many bytes it read: all that were asked for, but at the end.
  virtual absl::StatusOr<int64_t> Read(int64_t offset,
                                       absl::Span<std::byte> out) = 0;

  // Falling short is an error.
  absl::Status ReadExactly(int64_t offset, void* out, int64_t size);

  // Up to `most` bytes from `offset`; fewer only at the end.
  absl::StatusOr<std::string> Peek(int64_t offset, int64_t most);
};

// Opens a local file, a URL or a member of an archive. In an op or function
// that a loader calls, it uses that loader's storage; elsewhere, the default
// options. Errors give only the cause.
absl::StatusOr<std::unique_ptr<ByteSource>> OpenFile(const std::string& path);

absl::StatusOr<std::unique_ptr<ByteSource>> OpenFile(
    const std::string& path, const StorageOptions& options);

// `path` without a URL's password or query, to show or to store.
std::string WithoutSecrets(const std::string& path);

}  // namespace shapeline
