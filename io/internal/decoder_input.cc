#include "shapeline/io/internal/decoder_input.h"

#include "shapeline/base/errors.h"

namespace shapeline::internal {

absl::Status ExpectPathOrBytes(const FieldSpec& input) {
  if (input.Expect(DType::kString, {}).ok() ||
      input.Expect(DType::kU8, {kAny}).ok()) {
    return absl::OkStatus();
  }
  return Invalid("expected string[] for a path, or u8[bytes], but found ",
                 input);
}

const std::string* PathOf(const TensorRef& input) {
  return input.dtype == DType::kString ? &input.As<std::string>()() : nullptr;
}

absl::StatusOr<std::unique_ptr<ByteSource>> OpenInput(const TensorRef& input) {
  if (const std::string* path = PathOf(input)) return OpenFile(*path);
  return BytesInMemory({reinterpret_cast<const char*>(input.data),
                        static_cast<size_t>(input.bytes())});
}

bool LastPath::Is(const TensorRef& input) const {
  const std::string* path = PathOf(input);
  return path != nullptr && *path == path_;
}

void LastPath::Set(const TensorRef& input) {
  if (const std::string* path = PathOf(input)) path_ = *path;
}

}  // namespace shapeline::internal
