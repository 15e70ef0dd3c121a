#include "shapeline/train/internal/backend/backend.h"

#include <algorithm>

#include "shapeline/train/internal/backend/async_uploader.h"
#include "shapeline/train/internal/errors.h"

namespace shapeline::nn::internal {

std::unique_ptr<AsyncUploader> Backend::MakeUploader() { return nullptr; }

absl::StatusOr<Buffer> Backend::Allocate(int64_t count) {
  if (count == 0) return Buffer();
  const int64_t bytes = Aligned(count) * kFloatBytes;
  SL_ASSIGN_OR_RETURN(const Floats memory, Acquire(bytes));
  held_bytes_ += bytes;
  peak_bytes_ = std::max(peak_bytes_, held_bytes_);
  return Buffer(memory, Aligned(count), [this, bytes](float* address) {
    held_bytes_ -= bytes;
    Release(Floats(address));
  });
}

}  // namespace shapeline::nn::internal
