// Owners of what the CUDA runtime hands out. They are made on the current GPU.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "shapeline/train/internal/backend/device_ptr.h"

namespace shapeline::nn::internal::cuda {

// No allocation takes the last of a card: cuDNN loads kernels as it goes, and
// other programs may be doing the same.
inline constexpr int64_t kSpareBytes = int64_t{256} << 20;

template <auto Destroy>
struct Destroyer {
  void operator()(auto* resource) const { Destroy(resource); }
};

using Stream = std::unique_ptr<CUstream_st, Destroyer<cudaStreamDestroy>>;
using Event = std::unique_ptr<CUevent_st, Destroyer<cudaEventDestroy>>;

// It never waits for the default stream.
absl::StatusOr<Stream> MakeStream();
absl::StatusOr<Event> MakeEvent();

// Freeing either kind of memory waits for all work on the GPU.
class PinnedMemory {
 public:
  // Grows to at least `bytes`, and then has lost its contents.
  absl::Status Reserve(int64_t bytes);
  std::byte* data() const { return data_.get(); }

 private:
  std::unique_ptr<std::byte, Destroyer<cudaFreeHost>> data_;
  int64_t size_ = 0;
};

class DeviceMemory {
 public:
  // As above.
  absl::Status Reserve(int64_t bytes);
  DevicePtr<std::byte> data() const { return DevicePtr(data_.get()); }
  int64_t size() const { return size_; }

 private:
  std::unique_ptr<std::byte, Destroyer<cudaFree>> data_;
  int64_t size_ = 0;
};

struct MemoryInfo {
  int64_t free = 0;
  int64_t total = 0;
};
absl::StatusOr<MemoryInfo> QueryMemory();

// For cudaFree. If the card is too full, the error gives the numbers.
absl::StatusOr<void*> AllocateOnDevice(int64_t bytes);

}  // namespace shapeline::nn::internal::cuda
