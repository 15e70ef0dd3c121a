#include "shapeline/gpu/uploader.h"

#include <algorithm>
#include <deque>
#include <vector>

#include "shapeline/gpu/internal/runtime/start_up.h"
#include "shapeline/gpu/internal/runtime/upload_slot.h"

namespace shapeline {
namespace internal {

struct UploadRing {
  struct Slot {
    nn::internal::cuda::DeviceMemory memory;  // Outlives the upload into it.
    std::unique_ptr<nn::internal::cuda::UploadSlot> upload;
    absl::Status released;
  };

  UploaderOptions options;
  std::deque<Slot> idle;  // The longest idle first.
};

struct UploadedBatch {
  UploadedBatch(std::shared_ptr<UploadRing> from, Batch batch)
      : ring(std::move(from)),
        slot(std::move(ring->idle.front())),
        host(std::move(batch)) {
    ring->idle.pop_front();
  }
  // NOLINTNEXTLINE(bugprone-exception-escape): only if the host has no memory.
  ~UploadedBatch() {
    slot.released = slot.upload->Release();
    ring->idle.push_back(std::move(slot));
  }

  // The weights come first, and then each field's values and lengths.
  absl::StatusOr<DeviceTensor> Part(size_t index) {
    if (!awaited) SL_RETURN_IF_ERROR(slot.upload->AwaitUpload());
    awaited = true;
    return parts[index];
  }

  std::shared_ptr<UploadRing> ring;
  UploadRing::Slot slot;
  Batch host;
  std::vector<DeviceTensor> parts;
  bool awaited = false;
};

namespace {

template <typename T>
TensorRef RefOf(absl::Span<const T> values) {
  return {kDTypeOf<T>,
          reinterpret_cast<const std::byte*>(values.data()),
          {std::ssize(values)}};
}

std::vector<TensorRef> PartsOf(const Batch& batch) {
  std::vector<TensorRef> parts = {RefOf(batch.weights())};
  for (const FieldSpec& field : batch.spec().fields) {
    parts.push_back(field.dtype == DType::kString
                        ? RefOf<float>({})
                        : batch.tensor(field.name).value());
    parts.push_back(RefOf(batch.lengths(field.name)));
  }
  return parts;
}

int64_t AlignedBytes(const TensorRef& part) {
  using nn::internal::kAlignmentBytes;
  return nn::internal::CeilDivide(part.bytes(), kAlignmentBytes) *
         kAlignmentBytes;
}

}  // namespace
}  // namespace internal

const Batch& DeviceBatch::host() const { return data_->host; }

absl::StatusOr<DeviceTensor> DeviceBatch::tensor(std::string_view field) const {
  SL_ASSIGN_OR_RETURN(const int index, host().spec().IndexOf(field));
  if (host().spec().fields[index].dtype == DType::kString) {
    return internal::Invalid(
        internal::Quote(field),
        " holds strings, which stay on the host; Encode gives ids");
  }
  return data_->Part(1 + 2 * index);
}

absl::StatusOr<DeviceTensor> DeviceBatch::lengths(
    std::string_view field) const {
  SL_ASSIGN_OR_RETURN(const int index, host().spec().IndexOf(field));
  return data_->Part(2 + 2 * index);
}

absl::StatusOr<DeviceTensor> DeviceBatch::weights() const {
  return data_->Part(0);
}

absl::StatusOr<Uploader> Uploader::Create(const UploaderOptions& options) {
  if (options.slots < 1) {
    return internal::Invalid("Uploader: .slots must be at least 1, but is ",
                             options.slots);
  }
  SL_RETURN_IF_ERROR(nn::internal::cuda::CheckDriver(options.index).status());
  auto ring = std::make_shared<internal::UploadRing>();
  ring->options = options;
  for (int i = 0; i < options.slots; ++i) {
    SL_ASSIGN_OR_RETURN(
        ring->idle.emplace_back().upload,
        nn::internal::cuda::UploadSlot::Create(options.index, options.stream));
  }
  return Uploader(std::move(ring));
}

absl::StatusOr<DeviceBatch> Uploader::Upload(const Batch& batch) {
  if (ring_->idle.empty()) {
    return absl::FailedPreconditionError(internal::Cat(
        "Uploader: all ", ring_->options.slots,
        " slots are held; drop a DeviceBatch first, or raise .slots"));
  }
  auto uploaded = std::make_shared<internal::UploadedBatch>(ring_, batch);
  internal::UploadRing::Slot& slot = uploaded->slot;
  SL_RETURN_IF_ERROR(slot.released);
  const std::vector<TensorRef> parts = internal::PartsOf(batch);
  int64_t bytes = 0;
  for (const TensorRef& part : parts) bytes += internal::AlignedBytes(part);
  SL_RETURN_IF_ERROR(SL_CUDA(cudaSetDevice, ring_->options.index));
  SL_RETURN_IF_ERROR(slot.memory.Reserve(bytes));

  std::vector<nn::internal::UploadRequest> requests;
  nn::internal::DevicePtr<std::byte> to = slot.memory.data();
  for (const TensorRef& part : parts) {
    requests.push_back({absl::MakeSpan(part.data, part.bytes()), to});
    uploaded->parts.push_back({part.dtype, to.address(), part.shape});
    to = to + internal::AlignedBytes(part);
  }
  slot.upload->StartUpload(std::make_shared<Batch>(batch), std::move(requests));
  return DeviceBatch(std::move(uploaded));
}

}  // namespace shapeline
