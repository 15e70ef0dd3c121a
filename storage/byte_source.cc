#include "shapeline/storage/byte_source.h"

#include <algorithm>

#include "shapeline/base/errors.h"
#include "shapeline/base/url.h"
#include "shapeline/storage/internal/storage.h"

namespace shapeline {

absl::Status ByteSource::ReadExactly(int64_t offset, void* out, int64_t size) {
  SL_ASSIGN_OR_RETURN(
      const int64_t got,
      Read(offset, absl::MakeSpan(static_cast<std::byte*>(out), size)));
  if (got == size) return absl::OkStatus();
  return internal::BadData("it is truncated: it ends before byte ",
                           offset + size);
}

absl::StatusOr<std::string> ByteSource::Peek(int64_t offset, int64_t most) {
  std::string bytes(std::clamp<int64_t>(size() - offset, 0, most), '\0');
  SL_RETURN_IF_ERROR(ReadExactly(offset, bytes.data(), std::ssize(bytes)));
  return bytes;
}

absl::StatusOr<std::unique_ptr<ByteSource>> OpenFile(const std::string& path) {
  internal::StorageScope* const scope = internal::StorageScope::Current();
  return scope != nullptr ? scope->storage()->Open(path) : OpenFile(path, {});
}

absl::StatusOr<std::unique_ptr<ByteSource>> OpenFile(
    const std::string& path, const StorageOptions& options) {
  const internal::StorageScope scope(
      std::make_shared<internal::Storage>(options));
  return scope.storage()->Open(path);
}

std::string WithoutSecrets(const std::string& path) {
  return internal::Redacted(path);
}

}  // namespace shapeline
