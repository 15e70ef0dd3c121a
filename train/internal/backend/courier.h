#pragma once

#include <cstddef>
#include <vector>

#include "absl/types/span.h"
#include "shapeline/pipeline/batch.h"
#include "shapeline/train/internal/backend/device_ptr.h"

namespace shapeline::nn::internal {

struct Parcel {
  absl::Span<const std::byte> from;
  DevicePtr<std::byte> to;
};

// Takes one batch at a time to a device, beside its back end's other calls.
// Failures are reported as theirs are. Destroying it waits for the batch.
class Courier {
 public:
  virtual ~Courier() = default;

  // Returns at once. The parcels borrow from `batch`, and are written after the
  // back end's calls so far.
  virtual void Send(const Batch& batch, std::vector<Parcel> parcels) = 0;

  // The back end's calls from here on see the parcels.
  virtual void Receive() = 0;
};

}  // namespace shapeline::nn::internal
