#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "shapeline/gpu/internal/runtime/resources.h"

namespace shapeline::nn::internal::cuda {

// Uploads on one stream through pinned memory, since a copy from any other may
// wait for the GPU. This waits only when the GPU is a whole ring behind.
class PinnedRing {
 public:
  // `from` may be reused as soon as this returns.
  absl::Status Upload(cudaStream_t stream, absl::Span<const std::byte> from,
                      DevicePtr<std::byte> to);

  // Says that the stream is idle.
  void Rewind();

 private:
  static constexpr int64_t kChunkBytes = int64_t{4} << 20;

  struct Chunk {
    PinnedMemory memory;
    Event emptied;  // Recorded when it is full.
    bool in_flight = false;
  };

  absl::Status MoveOn(cudaStream_t stream);

  std::array<Chunk, 4> chunks_;
  size_t current_ = 0;
  int64_t used_ = 0;
};

}  // namespace shapeline::nn::internal::cuda
