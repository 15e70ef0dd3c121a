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

// The mask at one of a segment's positions.
float MaskAt(const LossMask& mask, const Extents& extents, const Segment& at,
             int64_t position, int64_t channel = 0) {
  const int64_t index = at.step * extents.columns + at.column + position;
  return mask.At(at.row, index / extents.columns, index % extents.columns,
                 channel);
}

// Calls `body(first, count, weight)` for a segment's numbers, in runs that the
// mask weighs alike and does not leave out.
template <typename Body>
void ForEachWeightedRun(const LossMask& mask, const Extents& extents,
                        const Segment& at, const Body& body) {
  const int64_t numbers = at.positions * extents.width;
  const int64_t run = !mask.values               ? numbers
                      : mask.channel_stride == 0 ? extents.width
                                                 : 1;
  for (int64_t i = 0; i < numbers; i += run) {
    const float weight =
        MaskAt(mask, extents, at, i / extents.width, i % extents.width);
    if (weight > 0) body(i, run, weight);
  }
}

}  // namespace

void CpuBackend::CrossEntropy(const Operand& logits, const Operand& target,
                              const CrossEntropyFormula& formula,
                              LossResults results) {
  const int64_t classes = logits.extents.width;
  const std::vector<float> totals = workers_.SumSegments(
      logits.extents, 2, [&](const Segment& at, float* sums) {
        const auto* const ids = reinterpret_cast<int32_t*>(at.Values(target));
        std::vector<float> reweighted(formula.reweights() ? classes : 0);
        double loss = 0;
        for (int64_t i = 0; i < at.positions; ++i) {
          const float* wanted =
              formula.target_is_ids ? nullptr : at.Values(target) + i * classes;
          const auto right = static_cast<int32_t>(
              wanted != nullptr ? IndexOfLargest(classes, wanted) : ids[i]);
          const float weight = MaskAt(results.mask, logits.extents, at, i);
          if (weight == 0 || (formula.ignores && right == formula.ignored_id)) {
            continue;
          }
          for (int64_t id = 0; id < std::ssize(reweighted); ++id) {
            reweighted[id] = formula.Wanted(
                id, classes,
                wanted != nullptr ? wanted[id]
                                  : static_cast<float>(id == right));
          }
          if (formula.reweights()) wanted = reweighted.data();
          const float* const x = at.Values(logits) + i * classes;
          float* const dx =
              logits.gradient ? at.Gradient(logits) + i * classes : nullptr;
          const float scale = weight * results.scale;
          loss += weight * (wanted != nullptr
                                ? SoftmaxLoss(classes, x, wanted, scale, dx)
                                : SoftmaxLoss(classes, x, right, scale, dx));
          if (IndexOfLargest(classes, x) == right) sums[1] += weight;
        }
        sums[0] += static_cast<float>(loss);
      });
  AddScaled(2, 1, totals.data(), results.sums.address());
}

void CpuBackend::BinaryCrossEntropy(const Operand& logits,
                                    const Operand& target,
                                    const BinaryCrossEntropyFormula& formula,
                                    LossResults results) {
  const std::vector<float> totals = workers_.SumSegments(
      logits.extents, 2, [&](const Segment& at, float* sums) {
        const float* wanted = at.Values(target);
        std::vector<float> from_ids;
        if (formula.target_is_ids) {
          const auto* const ids = reinterpret_cast<const int32_t*>(wanted);
          from_ids.assign(ids, ids + at.positions);
          wanted = from_ids.data();
        }
        const float* const x = at.Values(logits);
        ForEachWeightedRun(
            results.mask, logits.extents, at,
            [&](int64_t first, int64_t count, float weight) {
              sums[0] += weight * SigmoidLoss(count, x + first, wanted + first,
                                              formula.positive_weight,
                                              weight * results.scale,
                                              logits.gradient
                                                  ? at.Gradient(logits) + first
                                                  : nullptr);
              for (int64_t i = first; i < first + count; ++i) {
                if ((x[i] > 0) == (wanted[i] > 0.5F)) sums[1] += weight;
              }
            });
      });
  AddScaled(2, 1, totals.data(), results.sums.address());
}

void CpuBackend::Distance(const Operand& output, const Operand& target,
                          bool squared, LossResults results) {
  const std::vector<float> totals = workers_.SumSegments(
      output.extents, 3, [&](const Segment& at, float* sums) {
        ForEachWeightedRun(
            results.mask, output.extents, at,
            [&](int64_t first, int64_t count, float weight) {
              const Errors errors = SumErrors(
                  count, at.Values(output) + first, at.Values(target) + first,
                  squared, weight * results.scale,
                  output.gradient ? at.Gradient(output) + first : nullptr);
              sums[0] += weight * (squared ? errors.squared : errors.absolute);
              sums[1] += weight * errors.squared;
              sums[2] += weight * errors.absolute;
            });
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
    const float weight = results.mask.At(row);
    if (in.lengths[row] == 0 || weight == 0) return;
    const Segment at = {.row = row};
    const int64_t count = labels.extents.lengths[row];
    const auto divisor =
        static_cast<float>(std::max<int64_t>(count, 1)) / weight;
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
