// Losses, and the updates that lower them.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "shapeline/train/internal/backend/cpu/cpu_backend.h"
#include "shapeline/train/internal/backend/cpu/kernels/arithmetic.h"
#include "shapeline/train/internal/backend/cpu/kernels/losses.h"

namespace shapeline::nn::internal::cpu {
namespace {

// Where each row's scratch starts, and then where the last one's ends.
std::vector<int64_t> CtcOffsets(const Extents& logits, const Extents& labels) {
  std::vector<int64_t> offsets = {0};
  for (int64_t row = 0; row < logits.rows; ++row) {
    offsets.push_back(
        offsets.back() +
        Aligned(CtcRowScratch(logits.lengths[row], labels.lengths[row])));
  }
  return offsets;
}

}  // namespace

void CpuBackend::CrossEntropy(const Operand& logits, const Operand& target,
                              bool target_is_ids, LossResults results) {
  const int64_t classes = logits.extents.width;
  const std::vector<float> totals = workers_.SumSegments(
      logits.extents, 2, [&](const Segment& at, float* sums) {
        double loss = 0;
        for (int64_t i = 0; i < at.positions; ++i) {
          const float* const x = at.Values(logits) + i * classes;
          float* const dx =
              logits.gradient ? at.Gradient(logits) + i * classes : nullptr;
          int64_t right = 0;
          if (target_is_ids) {
            const int32_t id =
                reinterpret_cast<const int32_t*>(at.Values(target))[i];
            loss += SoftmaxLoss(classes, x, id, results.scale, dx);
            right = id;
          } else {
            const float* const wanted = at.Values(target) + i * classes;
            loss += SoftmaxLoss(classes, x, wanted, results.scale, dx);
            right = IndexOfLargest(classes, wanted);
          }
          if (IndexOfLargest(classes, x) == right) ++sums[1];
        }
        sums[0] += static_cast<float>(loss);
      });
  AddScaled(2, 1, totals.data(), results.sums.address());
}

void CpuBackend::Distance(const Operand& output, const Operand& target,
                          bool squared, LossResults results) {
  const std::vector<float> totals = workers_.SumSegments(
      output.extents, 3, [&](const Segment& at, float* sums) {
        const Errors errors = SumErrors(
            at.positions * output.extents.width, at.Values(output),
            at.Values(target), squared, results.scale, at.Gradient(output));
        sums[0] += squared ? errors.squared : errors.absolute;
        sums[1] += errors.squared;
        sums[2] += errors.absolute;
      });
  AddScaled(3, 1, totals.data(), results.sums.address());
}

WorkspaceSize CpuBackend::CtcWorkspace(const Extents& logits,
                                       const Extents& labels) {
  return {.scratch = CtcOffsets(logits, labels).back()};
}

void CpuBackend::Ctc(const Operand& logits, const Operand& labels,
                     int32_t blank, LossResults results, Workspace space) {
  const Extents& in = logits.extents;
  const std::vector<int64_t> offsets = CtcOffsets(in, labels.extents);
  std::vector<double> losses(in.rows);
  workers_.ForEach(in.rows, [&](int64_t row) {
    if (in.lengths[row] == 0) return;
    const Segment at = {.row = row};
    const int64_t count = labels.extents.lengths[row];
    const auto divisor = static_cast<float>(std::max<int64_t>(count, 1));
    losses[row] =
        CtcLoss({.frames = in.lengths[row],
                 .classes = in.width,
                 .logits = at.Values(logits),
                 .count = count,
                 .labels = labels.ids.data() + labels.extents.Offset(row),
                 .blank = blank},
                space.scratch.address() + offsets[row], results.scale / divisor,
                at.Gradient(logits)) /
        divisor;
  });
  *results.sums.address() +=
      static_cast<float>(std::accumulate(losses.begin(), losses.end(), 0.0));
}

void CpuBackend::Norm(int64_t count, ConstFloats x, Floats result) {
  std::vector<double> sums(CeilDivide(count, kTaskFloats));
  workers_.ForEachPiece(count, [&](int64_t first, int64_t piece) {
    sums[first / kTaskFloats] = SumOfSquares(piece, x.address() + first);
  });
  *result.address() = static_cast<float>(
      std::sqrt(std::accumulate(sums.begin(), sums.end(), 0.0)));
}

void CpuBackend::GradientScale(const Clipping& clipping, Floats result) {
  *result.address() = ScaleOf(clipping);
}

void CpuBackend::Adam(const AdamStep& step, int64_t count, Variable weights,
                      Floats mean, Floats square) {
  if (std::isnan(*step.gradient_scale.address())) return;
  workers_.ForEachPiece(count, [&](int64_t first, int64_t piece) {
    AdamUpdate(step, piece, weights.gradient.address() + first,
               mean.address() + first, square.address() + first,
               weights.values.address() + first);
  });
}

void CpuBackend::Sgd(const SgdStep& step, int64_t count, Variable weights,
                     Floats velocity) {
  if (std::isnan(*step.gradient_scale.address())) return;
  workers_.ForEachPiece(count, [&](int64_t first, int64_t piece) {
    SgdUpdate(step, piece, weights.gradient.address() + first,
              velocity ? velocity.address() + first : nullptr,
              weights.values.address() + first);
  });
}

}  // namespace shapeline::nn::internal::cpu
