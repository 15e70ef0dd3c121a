#pragma once

#include <cstddef>
#include <vector>

#include "absl/types/span.h"
#include "shapeline/pipeline/batch.h"
#include "shapeline/train/internal/backend/device_ptr.h"

namespace shapeline::nn::internal {

// One host-to-device copy.
struct UploadRequest {
  absl::Span<const std::byte> from;
  DevicePtr<std::byte> to;
};

// Uploads one batch at a time to a device, beside its back end's other calls.
// Failures are reported as theirs are. Destroying it waits for the batch.
class AsyncUploader {
 public:
  virtual ~AsyncUploader() = default;

  // Returns at once. The requests borrow from `batch`, and are written after
  // the back end's calls so far.
  virtual void StartUpload(const Batch& batch,
                           std::vector<UploadRequest> requests) = 0;

  // The back end's calls from here on see the uploaded values.
  virtual void AwaitUpload() = 0;
};

}  // namespace shapeline::nn::internal
