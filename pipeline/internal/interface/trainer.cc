#include "shapeline/pipeline/internal/interface/trainer.h"

#include <utility>

#include "shapeline/pipeline/internal/graph/axis_access.h"
#include "shapeline/pipeline/internal/load/collate.h"
#include "shapeline/pipeline/internal/load/epoch_reader.h"
#include "shapeline/pipeline/internal/plan/generated_column.h"
#include "shapeline/pipeline/internal/plan/layout.h"
#include "shapeline/storage/internal/requests/scope.h"

namespace shapeline::internal {

uint64_t AxisIdentity(const Axis& axis) { return AxisAccess::Identity(axis); }
bool HasRandomLength(const Axis& axis) { return AxisAccess::IsRandom(axis); }
bool HasDeferredLength(const Axis& axis) {
  return AxisAccess::IsDeferred(axis);
}

const LoaderOptions& LoaderAccess::Options(const Loader& loader) {
  return loader.core_->options;
}

std::optional<Batch> LoaderAccess::Peek(const Loader& loader) {
  const std::shared_ptr<EpochReader> range = loader.core_->newest_range.lock();
  return range ? range->Peek() : std::nullopt;
}

absl::StatusOr<Batch> LoaderAccess::Preview(const Loader& loader, int64_t epoch,
                                            int64_t step, const Fields& fields,
                                            PreviewLengths lengths) {
  SL_ASSIGN_OR_RETURN(const auto plan, loader.core_->PlanOf(epoch));
  if (epoch < 0 || step < 0 || step >= plan->StepsFrom(0)) {
    return absl::OutOfRangeError(Cat("epoch ", epoch, " has no step ", step));
  }
  const StorageScope scope(loader.core_->storage);
  Scratch planning(Purpose::kPlan, plan->context());
  auto batch = std::make_shared<BatchData>();
  plan->LayOutStep(planning, step * plan->stride(), *batch);
  Scratch loading(Purpose::kLoad, plan->context());
  std::vector<int> indices;
  for (const std::string& field : fields.names()) {
    SL_ASSIGN_OR_RETURN(indices.emplace_back(), loader.spec().IndexOf(field));
    if (!IsGenerated(*batch->records->columns[indices.back()])) continue;
    // A MapBatch needs whole batches.
    SL_RETURN_IF_ERROR(Guard([&] { return LoadWhole(loading, *batch); }));
    return Batch(std::move(batch));
  }
  if (lengths != PreviewLengths::kPlanned) {
    Scratch worst(lengths == PreviewLengths::kShortest ? Purpose::kShortest
                                                       : Purpose::kLongest,
                  plan->context());
    batch->plan.forced.clear();
    LayOut(worst, *batch);
  }
  if (!batch->errors.empty()) return batch->errors.begin()->second;
  AddFiller(*batch, /*with_values=*/false);
  for (const int index : indices) {
    SL_RETURN_IF_ERROR(Guard([&] {
      return LoadOneField(loading, *batch, index, loader.core_->bad_records);
    }));
  }
  return Batch(std::move(batch));
}

}  // namespace shapeline::internal
