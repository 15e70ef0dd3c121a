// The back end's memory, and the ways into and out of it.
#include "shapeline/gpu/internal/backend/cuda_backend.h"

#include "shapeline/gpu/internal/runtime/upload_slot.h"

namespace shapeline::nn::internal::cuda {
namespace {

class StreamUploader final : public AsyncUploader {
 public:
  explicit StreamUploader(Queue& queue) : queue_(queue) {}

  void StartUpload(const Batch& batch,
                   std::vector<UploadRequest> requests) override {
    started_ = [&] {
      if (!slot_) {
        SL_ASSIGN_OR_RETURN(
            slot_, UploadSlot::Create(queue_.options().index, queue_.stream()));
      }
      SL_RETURN_IF_ERROR(slot_->Release());
      slot_->StartUpload(std::make_shared<Batch>(batch), std::move(requests));
      return absl::OkStatus();
    }();
  }

  void AwaitUpload() override {
    queue_.Do([&] { return started_.ok() ? slot_->AwaitUpload() : started_; });
  }

 private:
  Queue& queue_;
  std::unique_ptr<UploadSlot> slot_;
  absl::Status started_;
};

}  // namespace

std::string CudaBackend::name() const {
  return Cat("cuda:", queue_->options().index);
}

std::unique_ptr<AsyncUploader> CudaBackend::MakeUploader() {
  return std::make_unique<StreamUploader>(*queue_);
}

absl::StatusOr<Floats> CudaBackend::Acquire(int64_t bytes) {
  SL_RETURN_IF_ERROR(queue_->Select());
  const absl::StatusOr<void*> memory = AllocateOnDevice(bytes);
  if (memory.ok()) return Floats(static_cast<float*>(*memory));
  const absl::StatusOr<MemoryInfo> card = QueryMemory();
  if (!card.ok()) return WithContext(name(), memory.status());
  // Twice the spare bytes, since what is free also falls as cuDNN works.
  const int64_t mebibytes = (held_bytes() + card->free - 2 * kSpareBytes) >> 20;
  return absl::Status(
      memory.status().code(),
      Cat(name(), ": ", memory.status().message(), "; training holds ",
          held_bytes(), " already. ",
          mebibytes > 0
              ? Cat("With memory_limit (--memory-limit) at ", mebibytes,
                    "MiB, large batches run as micro-batches and fit")
              : "End other programs on this GPU, or use another"));
}

void CudaBackend::Release(Floats memory) {
  queue_->Select().IgnoreError();
  cudaFree(memory.address());
}

void CudaBackend::Upload(absl::Span<const std::byte> from,
                         DevicePtr<std::byte> to) {
  queue_->Upload(from, to);
}

absl::Status CudaBackend::Download(ConstFloats from, absl::Span<float> to) {
  return queue_->Download(from, to);
}

void CudaBackend::Zero(Floats x, int64_t count) { queue_->Zero(x, count); }

void CudaBackend::ZeroPadding(const Extents& extents, Floats x) {
  const Positions positions = queue_->PositionsOf(extents);
  if (positions.lengths) queue_->Launch(extents.elements(), Mask{positions, x});
}

void CudaBackend::Copy(const ChannelCopy& transfer, ConstFloats from,
                       Floats to) {
  queue_->Launch(
      transfer.to.elements(),
      CopyPositions{GridOf(transfer.from), from,
                    queue_->PositionsOf(transfer.to), to, transfer.channels,
                    transfer.first_to, transfer.add,
                    Coordinates{0, 0, 0, transfer.first_from}});
}

}  // namespace shapeline::nn::internal::cuda
