#include "shapeline/gpu/internal/runtime/upload_slot.h"

#include <algorithm>
#include <utility>

#include "shapeline/gpu/internal/runtime/checked.h"

namespace shapeline::nn::internal::cuda {
namespace {

// Below this, a copy takes less time than starting a thread.
constexpr int64_t kBytesWorthAThread = int64_t{256} << 10;
// Each piece is uploaded while the next is being pinned.
constexpr int64_t kPieceBytes = int64_t{2} << 20;

int64_t BytesOf(const std::vector<UploadRequest>& requests) {
  int64_t bytes = 0;
  for (const UploadRequest& request : requests)
    bytes += std::ssize(request.from);
  return bytes;
}

}  // namespace

absl::StatusOr<std::unique_ptr<UploadSlot>> UploadSlot::Create(
    int gpu, cudaStream_t consumer) {
  SL_RETURN_IF_ERROR(SL_CUDA(cudaSetDevice, gpu));
  std::unique_ptr<UploadSlot> slot(new UploadSlot(gpu, consumer));
  SL_ASSIGN_OR_RETURN(slot->stream_, MakeStream());
  SL_ASSIGN_OR_RETURN(slot->released_, MakeEvent());
  SL_ASSIGN_OR_RETURN(slot->uploaded_, MakeEvent());
  return slot;
}

UploadSlot::~UploadSlot() {
  if (pending_.valid()) pending_.wait();
  if (stream_) cudaStreamSynchronize(stream_.get());
}

absl::Status UploadSlot::Release() {
  Join();
  SL_RETURN_IF_ERROR(SL_CUDA(cudaSetDevice, gpu_));
  return SL_CUDA(cudaEventRecord, released_.get(), consumer_);
}

void UploadSlot::StartUpload(std::shared_ptr<const void> owner,
                             std::vector<UploadRequest> requests) {
  Join();
  status_ = Guard([&] {
    if (BytesOf(requests) < kBytesWorthAThread) return CopyToDevice(requests);
    pending_ = std::async(std::launch::async, [this, owner = std::move(owner),
                                               requests = std::move(requests)] {
      return CopyToDevice(requests);
    });
    return absl::OkStatus();
  });
}

absl::Status UploadSlot::AwaitUpload() {
  Join();
  SL_RETURN_IF_ERROR(status_);
  SL_RETURN_IF_ERROR(SL_CUDA(cudaSetDevice, gpu_));
  return SL_CUDA(cudaStreamWaitEvent, consumer_, uploaded_.get(), 0);
}

absl::Status UploadSlot::CopyToDevice(
    const std::vector<UploadRequest>& requests) {
  SL_RETURN_IF_ERROR(SL_CUDA(cudaSetDevice, gpu_));
  // The last upload may still be reading the pinned buffer.
  SL_RETURN_IF_ERROR(SL_CUDA(cudaEventSynchronize, uploaded_.get()));
  SL_RETURN_IF_ERROR(pinned_.Reserve(BytesOf(requests)));
  SL_RETURN_IF_ERROR(
      SL_CUDA(cudaStreamWaitEvent, stream_.get(), released_.get(), 0));
  std::byte* pinned = pinned_.data();
  for (const auto& [from, to] : requests) {
    for (int64_t done = 0; done < std::ssize(from); done += kPieceBytes) {
      const absl::Span<const std::byte> piece = from.subspan(done, kPieceBytes);
      std::ranges::copy(piece, pinned);
      SL_RETURN_IF_ERROR(SL_CUDA(cudaMemcpyAsync, to.address() + done, pinned,
                                 piece.size(), cudaMemcpyHostToDevice,
                                 stream_.get()));
      pinned += piece.size();
    }
  }
  return SL_CUDA(cudaEventRecord, uploaded_.get(), stream_.get());
}

void UploadSlot::Join() {
  if (pending_.valid()) status_ = pending_.get();
}

}  // namespace shapeline::nn::internal::cuda
