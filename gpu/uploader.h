// Batches on a GPU, for a model of your own. Upload one step ahead, and the
// copy runs beside your kernels:
//
//   absl::StatusOr<Uploader> uploader = Uploader::Create({.stream = stream});
//   if (!uploader.ok()) return uploader.status();
//   std::optional<DeviceBatch> waiting;
//   for (const absl::StatusOr<Batch>& batch : loader.NextEpoch()) {
//     if (!batch.ok()) return batch.status();
//     absl::StatusOr<DeviceBatch> next = uploader->Upload(*batch);
//     if (!next.ok()) return next.status();
//     if (waiting) Step(*waiting);  // Launches on `stream`.
//     waiting = *next;
//   }
//   if (waiting) Step(*waiting);
//
// It needs a driver, but not cuDNN. Use it, and its batches, from one thread at
// a time; their calls make its GPU the thread's current CUDA device.
#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/batch.h"

struct CUstream_st;  // NOLINT(readability-identifier-naming): cudaStream_t's.

namespace shapeline {
namespace internal {
struct UploadedBatch;
struct UploadRing;
}  // namespace internal

// A dense, row-major array in a GPU's memory, aligned to 256 bytes.
struct DeviceTensor {
  DType dtype = DType::kF32;
  const void* data = nullptr;
  Shape shape = {};
};

// A cheap handle. Its memory is reused only after the work that is on the
// consumer's stream when the last copy goes, which must be before that stream.
class DeviceBatch {
 public:
  explicit DeviceBatch(std::shared_ptr<internal::UploadedBatch> data)
      : data_(std::move(data)) {}

  // For keys, strings and all else that stays on the host.
  const Batch& host() const;

  // As in Batch, with lengths as i64[rows] and weights as f32[rows]. Work that
  // is put on the consumer's stream after any of these sees the values.
  absl::StatusOr<DeviceTensor> tensor(std::string_view field) const;
  absl::StatusOr<DeviceTensor> lengths(std::string_view field) const;
  absl::StatusOr<DeviceTensor> weights() const;

 private:
  std::shared_ptr<internal::UploadedBatch> data_;
};

struct UploaderOptions {
  // Among the GPUs that CUDA shows to this process.
  int index = 0;
  // The consumer's cudaStream_t. Null for the default stream.
  CUstream_st* stream = nullptr;
  // How many batches may be held at once. Each slot keeps pinned and device
  // memory for its largest batch.
  int slots = 3;
};

class Uploader {
 public:
  static absl::StatusOr<Uploader> Create(const UploaderOptions& options = {});

  // Starts to copy every field but strings, on another thread and stream. It is
  // an error if all slots are held.
  absl::StatusOr<DeviceBatch> Upload(const Batch& batch);

 private:
  explicit Uploader(std::shared_ptr<internal::UploadRing> ring)
      : ring_(std::move(ring)) {}

  std::shared_ptr<internal::UploadRing> ring_;
};

}  // namespace shapeline
