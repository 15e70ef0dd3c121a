#include "shapeline/train/internal/step/staging.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace shapeline::nn::internal {
namespace {

// Calls `visit(node, shape)` for each float input that the batch has. Whether
// it fits the model is for its own step to say.
template <typename Visit>
void ForEachFloatInput(const Computation& computation, const BatchLayout& batch,
                       const Visit& visit) {
  for (const int index : computation.order) {
    const Node& node = computation.graph.nodes[index];
    if (node.layer || node.mask_step_axes) continue;
    const absl::StatusOr<int> field = batch.spec().IndexOf(node.spec.name);
    if (field.ok() && batch.spec().fields[*field].dtype == DType::kF32) {
      visit(index, batch.shape(node.spec.name).value());
    }
  }
}

}  // namespace

int64_t Staging::SizeFor(const Computation& computation,
                         const BatchLayout& batch) {
  int64_t size = 0;
  ForEachFloatInput(computation, batch, [&](int /*node*/, const Shape& shape) {
    size += Aligned(shape.elements());
  });
  return 2 * size;
}

absl::StatusOr<StagedInputs> Staging::Advance(const Computation& computation,
                                              const Batch& batch,
                                              const Batch* next) {
  const int64_t size =
      std::max(SizeFor(computation, batch),
               next != nullptr ? SizeFor(computation, *next) : 0);
  if (size == 0) return StagedInputs();
  if (size > memory_.size()) {
    slots_ = {};
    memory_ = {};  // First, so that old and new never add up to a peak.
    SL_ASSIGN_OR_RETURN(memory_, computation.backend.Allocate(size));
  }
  const int now = std::exchange(ahead_, 1 - ahead_);
  Slot& slot = slots_[now];
  if (!slot.batch || slot.batch->weights().data() != batch.weights().data()) {
    StartUpload(computation, batch, now);
  }
  if (next != nullptr) StartUpload(computation, *next, ahead_);
  slot.uploader->AwaitUpload();
  slot.batch.reset();
  return slot.inputs;
}

void Staging::StartUpload(const Computation& computation, const Batch& batch,
                          int index) {
  Slot& slot = slots_[index];
  slot.batch = batch;
  slot.inputs.clear();
  Floats to = memory_.data() + index * memory_.size() / 2;
  std::vector<UploadRequest> requests;
  ForEachFloatInput(computation, batch, [&](int node, const Shape& shape) {
    const TensorRef field =
        batch.tensor(computation.graph.nodes[node].spec.name).value();
    requests.push_back(
        {absl::MakeSpan(field.data, field.bytes()), to.As<std::byte>()});
    slot.inputs[node] = to;
    to = to + Aligned(shape.elements());
  });
  if (!slot.uploader) slot.uploader = computation.backend.MakeUploader();
  slot.uploader->StartUpload(batch, std::move(requests));
}

}  // namespace shapeline::nn::internal
