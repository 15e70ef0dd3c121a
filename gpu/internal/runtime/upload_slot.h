#pragma once

#include <future>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/gpu/internal/runtime/resources.h"
#include "shapeline/train/internal/backend/courier.h"

namespace shapeline::nn::internal::cuda {

// One batch's way to a GPU: a thread of its own fills a pinned buffer, which a
// stream of its own uploads. Events order that with the consumer's stream.
class UploadSlot {
 public:
  static absl::StatusOr<std::unique_ptr<UploadSlot>> Create(
      int gpu, cudaStream_t consumer);
  // Waits for its upload.
  ~UploadSlot();

  // The next Send writes only after the consumer's work so far.
  absl::Status Release();

  // Returns at once. `owner` keeps the parcels alive.
  void Send(std::shared_ptr<const void> owner, std::vector<Parcel> parcels);

  // The consumer's work from here on waits for them. The host waits only until
  // they are in the pinned buffer.
  absl::Status Receive();

 private:
  UploadSlot(int gpu, cudaStream_t consumer) : gpu_(gpu), consumer_(consumer) {}

  absl::Status Carry(const std::vector<Parcel>& parcels);
  void Join();

  const int gpu_;
  cudaStream_t consumer_;
  Stream stream_;
  Event released_;
  Event arrived_;
  PinnedMemory pinned_;
  std::future<absl::Status> carrying_;
  absl::Status carried_;
};

}  // namespace shapeline::nn::internal::cuda
