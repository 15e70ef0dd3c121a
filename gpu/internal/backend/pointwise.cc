// The layers that are kernels of our own.
#include <algorithm>
#include <numeric>
#include <vector>

#include "shapeline/gpu/internal/backend/cuda_backend.h"

namespace shapeline::nn::internal::cuda {
namespace {

// The real positions, sorted by counting their ids.
std::vector<int32_t> PositionsById(const Operand& ids) {
  const Extents& extents = ids.extents;
  const auto for_each_position = [&](const auto& visit) {
    extents.ForEachPosition([&](int64_t row, int64_t step, int64_t column) {
      visit(extents.Offset(row, step, column));
    });
  };
  size_t table_rows = 0;
  for_each_position([&](int64_t position) {
    table_rows = std::max(table_rows, size_t{1} + ids.ids[position]);
  });
  std::vector<int32_t> starts(table_rows);
  for_each_position([&](int64_t position) { ++starts[ids.ids[position]]; });
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
  std::vector<int32_t> order(extents.real_positions());
  for_each_position([&](int64_t position) {
    order[starts[ids.ids[position]]++] = static_cast<int32_t>(position);
  });
  return order;
}

}  // namespace

void CudaBackend::EmbeddingForward(const Operand& ids, Variable table,
                                   const Operand& y) {
  queue_->Launch(y.extents.elements(),
                 LookUp{queue_->PositionsOf(y.extents),
                        ids.values.As<int32_t>(), table.values, y.values});
}

WorkspaceSize CudaBackend::EmbeddingWorkspace(const Extents& ids) {
  return {.scratch = ids.elements()};
}

void CudaBackend::EmbeddingBackward(const Operand& ids, Variable table,
                                    const Operand& y, Workspace space) {
  const std::vector<int32_t> order = PositionsById(ids);
  queue_->Upload<int32_t>(order, space.scratch.As<int32_t>());
  const int64_t width = y.extents.width;
  for (const Floats dtable : {Floats(), table.gradient}) {
    queue_->Launch(
        std::ssize(order) * width,
        GatherById{std::ssize(order), width, space.scratch.As<int32_t>(),
                   ids.values.As<int32_t>(), y.gradient, dtable});
  }
}

void CudaBackend::PixelShuffleForward(int64_t scale, const Operand& x,
                                      const Operand& y) {
  queue_->Launch(y.extents.elements(),
                 ShufflePixels{scale, GridOf(x.extents), x.values,
                               queue_->PositionsOf(y.extents), y.values,
                               /*backward=*/false});
}

void CudaBackend::PixelShuffleBackward(int64_t scale, const Operand& x,
                                       const Operand& y) {
  queue_->Launch(y.extents.elements(),
                 ShufflePixels{scale, GridOf(x.extents), x.gradient,
                               queue_->PositionsOf(y.extents), y.gradient,
                               /*backward=*/true});
}

void CudaBackend::LayerNormForward(float epsilon, const Operand& x,
                                   const WeightAndBias& weights,
                                   const Operand& y) {
  queue_->Launch(
      PositionCount(x.extents),
      Normalize{queue_->PositionsOf(x.extents), epsilon, weights.weight.values,
                weights.bias.values, x.values, y.values});
}

void CudaBackend::LayerNormBackward(float epsilon, const Operand& x,
                                    const WeightAndBias& weights,
                                    const Operand& y) {
  const int64_t positions = PositionCount(x.extents);
  queue_->AddRows(positions, x.extents.width, y.gradient,
                  weights.bias.gradient);
  queue_->Launch(positions,
                 NormalizeBackward{queue_->PositionsOf(x.extents), epsilon,
                                   weights.weight.values, x.values, y.gradient,
                                   x.gradient});
  queue_->AddRows(positions, x.extents.width, y.gradient,
                  weights.weight.gradient);
}

void CudaBackend::ActivationForward(Activation activation, const Operand& x,
                                    const Operand& y) {
  const Positions positions = queue_->PositionsOf(x.extents);
  if (activation.kind == Activation::Kind::kSoftmax) {
    queue_->Launch(PositionCount(x.extents),
                   SoftmaxPositions{positions, x.values, y.values});
  } else {
    queue_->Launch(x.extents.elements(),
                   Activate{activation, positions, x.values, y.values});
  }
}

void CudaBackend::ActivationBackward(Activation activation, const Operand& x,
                                     const Operand& y) {
  if (activation.kind == Activation::Kind::kSoftmax) {
    queue_->Launch(
        PositionCount(x.extents),
        SoftmaxBackward{x.extents.width, 1, y.values, y.gradient, x.gradient});
  } else {
    queue_->Launch(x.extents.elements(),
                   ActivateBackward{activation, x.values, y.values, y.gradient,
                                    x.gradient});
  }
}

void CudaBackend::Dropout(const DropoutMask& mask, const Extents& extents,
                          Floats x) {
  if (mask.rate == 0) return;
  queue_->Launch(extents.elements(), Drop{mask, queue_->PositionsOf(extents),
                                          extents.step_axes == 2, x});
}

void CudaBackend::MultiplyForward(const Operand& a, const Operand& b,
                                  const Operand& y) {
  queue_->Launch(
      y.extents.elements(),
      MultiplyEach{GridOf(a.extents), a.values, GridOf(b.extents), b.values,
                   queue_->PositionsOf(y.extents), y.values, /*add=*/false});
}

void CudaBackend::MultiplyBackward(const Operand& a, const Operand& b,
                                   const Operand& y) {
  for (const auto& [factor, other] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    if (!factor->gradient) continue;
    queue_->Launch(
        factor->extents.elements(),
        MultiplyEach{GridOf(y.extents), y.gradient, GridOf(other->extents),
                     other->values, queue_->PositionsOf(factor->extents),
                     factor->gradient, /*add=*/true});
  }
}

void CudaBackend::MeanOverTimeForward(const Operand& x, const Operand& y) {
  queue_->Launch(
      y.extents.elements(),
      AverageSteps{queue_->PositionsOf(x.extents), x.values, y.values});
}

void CudaBackend::MeanOverTimeBackward(const Operand& x, const Operand& y) {
  queue_->Launch(x.extents.elements(),
                 AverageStepsBackward{queue_->PositionsOf(x.extents),
                                      y.gradient, x.gradient});
}

void CudaBackend::RepeatOverTimeForward(const Operand& x, const Operand& y) {
  queue_->Launch(
      y.extents.elements(),
      RepeatSteps{queue_->PositionsOf(y.extents), x.values, y.values});
}

void CudaBackend::RepeatOverTimeBackward(const Operand& x, const Operand& y) {
  queue_->Launch(x.extents.elements(),
                 RepeatStepsBackward{queue_->PositionsOf(y.extents), y.gradient,
                                     x.gradient});
}

}  // namespace shapeline::nn::internal::cuda
