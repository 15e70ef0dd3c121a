#include "shapeline/train/internal/backend/cpu/correlation.h"

#include <algorithm>
#include <array>
#include <utility>

#include "shapeline/train/internal/backend/backend.h"
#include "shapeline/train/internal/backend/cpu/kernels/arithmetic.h"

namespace shapeline::nn::internal::cpu {
namespace {

// The positions in one matmul. Fewer would not repay packing the filter.
constexpr int64_t kMaxBlockPositions = 1008;
constexpr int64_t kMinBlockPositions = 192;
constexpr int64_t kWantedTasks = 8;
// Tasks that share a filter's gradient each sum into a copy, within this size.
constexpr int64_t kCopiesFloats = int64_t{1} << 19;
constexpr int64_t kMinPatchNumbers = 96;

int64_t PositionsOf(const CorrelationAxis& sweep, int64_t length) {
  return CeilDivide(std::max<int64_t>(length - sweep.first, 0), sweep.pitch);
}

int64_t MaxCopies(int64_t filter_size) {
  return std::clamp<int64_t>(kCopiesFloats / filter_size, 1, kWantedTasks);
}

}  // namespace

Correlation::Correlation(const Extents& source, const Extents& target,
                         CorrelationAxis steps, CorrelationAxis columns,
                         const FilterStrides& strides)
    : source_(&source),
      target_(&target),
      steps_(std::move(steps)),
      columns_(std::move(columns)),
      target_channel_stride_(strides.target_channel) {
  for (const CorrelationAxis::Tap& down : steps_.taps) {
    for (const CorrelationAxis::Tap& across : columns_.taps) {
      for (int64_t channel = 0; channel < source.width; ++channel) {
        in_source_.push_back(source.Offset(0, down.shift, across.shift) +
                             channel);
        in_filter_.push_back(channel * strides.source_channel +
                             down.index * strides.step_tap + across.index);
      }
    }
  }
  for (int64_t row = 0; row < target.rows; ++row) {
    firsts_.push_back(firsts_.back() +
                      PositionsOf(steps_, target.lengths[row]) *
                          PositionsOf(columns_, target.column_lengths[row]));
  }
}

void Correlation::ForEachBlock(
    int64_t begin, int64_t end, Floats source, Floats target,
    absl::FunctionRef<void(const Matrix&, const Matrix&)> body) const {
  std::array<int64_t, kMaxBlockPositions> from;
  std::array<int64_t, kMaxBlockPositions> to;
  int64_t count = 0;
  int64_t row = 0;
  for (int64_t position = begin; position < end;) {
    while (firsts_[row + 1] <= position) ++row;
    const int64_t across = PositionsOf(columns_, target_->column_lengths[row]);
    int64_t step = (position - firsts_[row]) / across;
    int64_t column = (position - firsts_[row]) % across;
    const int64_t stop = std::min(
        {end, firsts_[row + 1], position + kMaxBlockPositions - count});
    for (; position < stop; ++position, ++count) {
      from[count] =
          source_->Offset(row, step * steps_.stride, column * columns_.stride);
      to[count] = target_->Offset(row, steps_.first + step * steps_.pitch,
                                  columns_.first + column * columns_.pitch);
      if (++column < across) continue;
      column = 0;
      ++step;
    }
    if (count < kMaxBlockPositions && position < end) continue;
    body({source.address(),
          {count, 1, from.data()},
          {std::ssize(in_source_), 1, in_source_.data()}},
         {target.address(), {count, 1, to.data()}, {target_->width}});
    count = 0;
  }
}

Matrix Correlation::FilterMatrix(Floats filter) const {
  return {filter.address(),
          {std::ssize(in_filter_), 1, in_filter_.data()},
          {target_->width, target_channel_stride_}};
}

void Correlation::Apply(Workers& workers, Floats source, Floats filter,
                        Floats target, Addend addend) const {
  const int64_t positions = firsts_.back();
  int64_t tasks = CeilDivide(positions, kMaxBlockPositions);
  tasks = std::max(tasks, std::min<int64_t>(positions / kMinBlockPositions, 4));
  if (tasks > 1) tasks += tasks % 2;
  workers.ForEach(tasks, [&](int64_t task) {
    ForEachBlock(positions * task / tasks, positions * (task + 1) / tasks,
                 source, target, [&](const Matrix& patches, const Matrix& out) {
                   Matmul(patches, FilterMatrix(filter), out, addend);
                 });
  });
}

int64_t Correlation::FilterScratch(int64_t filter_size) {
  return std::max(filter_size,
                  std::min(kCopiesFloats, kWantedTasks * filter_size));
}

void Correlation::AddToFilter(Workers& workers, Floats source, Floats target,
                              Floats filter, Floats scratch) const {
  const int64_t positions = firsts_.back();
  const int64_t patch = std::ssize(in_source_);
  const int64_t size = patch * target_->width;
  if (positions == 0 || size == 0) return;
  const int64_t copies =
      std::min(MaxCopies(size), CeilDivide(positions, kMaxBlockPositions));
  const int64_t height = std::max(
      kMinPatchNumbers, CeilDivide(patch, CeilDivide(kWantedTasks, copies)));
  const int64_t parts = CeilDivide(patch, height);
  workers.ForEach(copies * parts, [&](int64_t task) {
    const int64_t copy = task / parts;
    const int64_t first = task % parts * height;
    const Matrix sums =
        RowMajor(scratch.address() + copy * size, patch, target_->width)
            .Rows(first, height);
    bool begun = false;
    ForEachBlock(positions * copy / copies, positions * (copy + 1) / copies,
                 source, target, [&](const Matrix& patches, const Matrix& out) {
                   Matmul(patches.Transposed().Rows(first, height), out, sums,
                          {.result = std::exchange(begun, true)});
                 });
  });

  const Matrix to = FilterMatrix(filter);
  const int64_t width = target_->width;
  const int64_t lines = CeilDivide(kTaskFloats, width);
  workers.ForEach(CeilDivide(patch, lines), [&](int64_t task) {
    const int64_t end = std::min(patch, (task + 1) * lines);
    for (int64_t line = task * lines; line < end; ++line) {
      float* const sums = scratch.address() + line * width;
      for (int64_t copy = 1; copy < copies; ++copy) {
        AddScaled(width, 1, sums + copy * size, sums);
      }
      for (int64_t i = 0; i < width; ++i) {
        to.data[to.rows[line] + to.columns[i]] += sums[i];
      }
    }
  });
}

}  // namespace shapeline::nn::internal::cpu
