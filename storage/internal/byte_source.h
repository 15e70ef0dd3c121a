#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace shapeline::internal {

// What a decoder reads from, so that it need not be a file. One thread at a
// time.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  virtual int64_t size() const = 0;

  // Returns how many bytes it read: all that were asked for, but at the end.
  virtual absl::StatusOr<int64_t> Read(int64_t offset,
                                       absl::Span<std::byte> out) = 0;

  // Falling short is an error.
  absl::Status ReadExactly(int64_t offset, void* out, int64_t size);

  // Up to `most` bytes.
  absl::StatusOr<std::string> Peek(int64_t offset, int64_t most);
};

// The unsigned number that up to 8 bytes spell.
uint64_t BigEndian(std::string_view bytes);
uint64_t LittleEndian(std::string_view bytes);

absl::StatusOr<std::unique_ptr<ByteSource>> OpenFile(const std::string& path);

// The bytes from `begin` to `end`, which lie within `whole`.
std::unique_ptr<ByteSource> SliceBytes(std::unique_ptr<ByteSource> whole,
                                       int64_t begin, int64_t end);

}  // namespace shapeline::internal
