#include "shapeline/gpu/internal/runtime/pinned_ring.h"

#include <algorithm>
#include <utility>

#include "shapeline/gpu/internal/runtime/checked.h"

namespace shapeline::nn::internal::cuda {

absl::Status PinnedRing::Upload(cudaStream_t stream,
                                absl::Span<const std::byte> from,
                                DevicePtr<std::byte> to) {
  while (!from.empty()) {
    if (used_ == kChunkBytes) SL_RETURN_IF_ERROR(MoveOn(stream));
    PinnedMemory& memory = chunks_[current_].memory;
    SL_RETURN_IF_ERROR(memory.Reserve(kChunkBytes));
    const int64_t bytes =
        std::min<int64_t>(std::ssize(from), kChunkBytes - used_);
    std::copy_n(from.data(), bytes, memory.data() + used_);
    SL_RETURN_IF_ERROR(SL_CUDA(cudaMemcpyAsync, to.address(),
                               memory.data() + used_, bytes,
                               cudaMemcpyHostToDevice, stream));
    used_ += bytes;
    from.remove_prefix(bytes);
    to = to + bytes;
  }
  return absl::OkStatus();
}

void PinnedRing::Rewind() {
  for (Chunk& chunk : chunks_) chunk.in_flight = false;
  current_ = 0;
  used_ = 0;
}

absl::Status PinnedRing::MoveOn(cudaStream_t stream) {
  Chunk& full = chunks_[current_];
  if (!full.emptied) {
    SL_ASSIGN_OR_RETURN(full.emptied, MakeEvent());
  }
  SL_RETURN_IF_ERROR(SL_CUDA(cudaEventRecord, full.emptied.get(), stream));
  full.in_flight = true;
  current_ = (current_ + 1) % chunks_.size();
  used_ = 0;
  Chunk& next = chunks_[current_];
  return std::exchange(next.in_flight, false)
             ? SL_CUDA(cudaEventSynchronize, next.emptied.get())
             : absl::OkStatus();
}

}  // namespace shapeline::nn::internal::cuda
