#pragma once

#include <future>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/gpu/internal/runtime/resources.h"
#include "shapeline/train/internal/backend/async_uploader.h"

namespace shapeline::nn::internal::cuda {

// Uploads one batch at a time: a thread of its own fills a pinned buffer, which
// a stream of its own uploads. Events order that with the consumer's stream.
class UploadSlot {
 public:
  static absl::StatusOr<std::unique_ptr<UploadSlot>> Create(
      int gpu, cudaStream_t consumer);
  // Waits for its upload.
  ~UploadSlot();

  // The next StartUpload writes only after the consumer's work so far.
  absl::Status Release();

  // Returns at once. `owner` keeps the requests alive.
  void StartUpload(std::shared_ptr<const void> owner,
                   std::vector<UploadRequest> requests);

  // The consumer's work from here on waits for them. The host waits only until
  // they are in the pinned buffer.
  absl::Status AwaitUpload();

 private:
  UploadSlot(int gpu, cudaStream_t consumer) : gpu_(gpu), consumer_(consumer) {}

  absl::Status CopyToDevice(const std::vector<UploadRequest>& requests);
  void Join();

  const int gpu_;
  cudaStream_t consumer_;
  Stream stream_;
  Event released_;
  Event uploaded_;
  PinnedMemory pinned_;
  std::future<absl::Status> pending_;
  absl::Status status_;
};

}  // namespace shapeline::nn::internal::cuda
