// The back end's memory, and the ways into and out of it.
#include "shapeline/gpu/internal/backend/cuda_backend.h"

#include "shapeline/gpu/internal/runtime/upload_slot.h"

namespace shapeline::nn::internal::cuda {
namespace {

class StreamCourier final : public Courier {
 public:
  explicit StreamCourier(Queue& queue) : queue_(queue) {}

  void Send(const Batch& batch, std::vector<Parcel> parcels) override {
    sent_ = [&] {
      if (!slot_) {
        SL_ASSIGN_OR_RETURN(
            slot_, UploadSlot::Create(queue_.options().index, queue_.stream()));
      }
      SL_RETURN_IF_ERROR(slot_->Release());
      slot_->Send(std::make_shared<Batch>(batch), std::move(parcels));
      return absl::OkStatus();
    }();
  }

  void Receive() override {
    queue_.Do([&] { return sent_.ok() ? slot_->Receive() : sent_; });
  }

 private:
  Queue& queue_;
  std::unique_ptr<UploadSlot> slot_;
  absl::Status sent_;
};

}  // namespace

std::string CudaBackend::name() const {
  return Cat("cuda:", queue_->options().index);
}

std::unique_ptr<Courier> CudaBackend::MakeCourier() {
  return std::make_unique<StreamCourier>(*queue_);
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
                    "MiB, large batches run in parts and fit")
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
  const Places places = queue_->PlacesOf(extents);
  if (places.lengths) queue_->Launch(extents.elements(), Mask{places, x});
}

void CudaBackend::Copy(const Transfer& transfer, ConstFloats from, Floats to) {
  queue_->Launch(
      transfer.to.elements(),
      CopyPlaces{GridOf(transfer.from), from, queue_->PlacesOf(transfer.to), to,
                 transfer.channels, transfer.first_to, transfer.add,
                 At{0, 0, 0, transfer.first_from}});
}

}  // namespace shapeline::nn::internal::cuda
