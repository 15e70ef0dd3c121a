// A decoder's first input is a file: its path as string[], or its bytes as
// u8[bytes].
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "shapeline/pipeline/op.h"
#include "shapeline/storage/internal/byte_source.h"

namespace shapeline::internal {

absl::Status ExpectPathOrBytes(const FieldSpec& input);

// Null for bytes.
const std::string* PathOf(const TensorRef& input);

// Bytes are not copied, and so may be read only until the kernel returns.
absl::StatusOr<std::unique_ptr<ByteSource>> OpenInput(const TensorRef& input);

// Which file a kernel keeps open from one call to the next. It is never one
// that came as bytes.
class LastPath {
 public:
  bool Is(const TensorRef& input) const;
  void Set(const TensorRef& input);

 private:
  std::optional<std::string> path_;
};

}  // namespace shapeline::internal
