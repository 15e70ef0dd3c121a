#include "shapeline/gpu/internal/runtime/resources.h"

#include "shapeline/gpu/internal/runtime/checked.h"
#include "shapeline/train/internal/backend/backend.h"

namespace shapeline::nn::internal::cuda {
namespace {

// With room to spare, since batches of rising size would regrow it each time.
int64_t WithHeadroom(int64_t bytes) {
  return CeilDivide(bytes + bytes / 4, kAlignmentBytes) * kAlignmentBytes;
}

}  // namespace

absl::StatusOr<Stream> MakeStream() {
  cudaStream_t stream = nullptr;
  SL_RETURN_IF_ERROR(
      SL_CUDA(cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking));
  return Stream(stream);
}

absl::StatusOr<Event> MakeEvent() {
  cudaEvent_t event = nullptr;
  SL_RETURN_IF_ERROR(
      SL_CUDA(cudaEventCreateWithFlags, &event, cudaEventDisableTiming));
  return Event(event);
}

absl::Status PinnedMemory::Reserve(int64_t bytes) {
  if (bytes <= size_) return absl::OkStatus();
  *this = {};
  void* memory = nullptr;
  SL_RETURN_IF_ERROR(WithContext(
      Cat("cannot pin ", WithHeadroom(bytes), " bytes of host memory"),
      SL_CUDA(cudaHostAlloc, &memory, WithHeadroom(bytes),
              cudaHostAllocDefault)));
  data_.reset(static_cast<std::byte*>(memory));
  size_ = WithHeadroom(bytes);
  return absl::OkStatus();
}

absl::Status DeviceMemory::Reserve(int64_t bytes) {
  if (bytes <= size_) return absl::OkStatus();
  *this = {};
  SL_ASSIGN_OR_RETURN(void* const memory,
                      AllocateOnDevice(WithHeadroom(bytes)));
  data_.reset(static_cast<std::byte*>(memory));
  size_ = WithHeadroom(bytes);
  return absl::OkStatus();
}

absl::StatusOr<MemoryInfo> QueryMemory() {
  size_t free = 0;
  size_t total = 0;
  SL_RETURN_IF_ERROR(SL_CUDA(cudaMemGetInfo, &free, &total));
  return MemoryInfo{static_cast<int64_t>(free), static_cast<int64_t>(total)};
}

absl::StatusOr<void*> AllocateOnDevice(int64_t bytes) {
  SL_ASSIGN_OR_RETURN(const MemoryInfo card, QueryMemory());
  if (bytes <= card.free - kSpareBytes) {
    void* memory = nullptr;
    absl::Status status = SL_CUDA(cudaMalloc, &memory, bytes);
    if (status.ok()) return memory;
    if (!absl::IsResourceExhausted(status)) return status;
  }
  return absl::ResourceExhaustedError(
      Cat("out of GPU memory: ", bytes, " more bytes are needed, but ",
          card.free, " of ", card.total, " are free, and the last ",
          kSpareBytes, " are left to others"));
}

}  // namespace shapeline::nn::internal::cuda
