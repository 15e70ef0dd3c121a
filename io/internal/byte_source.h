#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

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
};

absl::StatusOr<std::unique_ptr<ByteSource>> OpenFile(const std::string& path);

}  // namespace shapeline::internal
