#include "shapeline/train/internal/backend/cpu/workers.h"

#include <algorithm>

#include "shapeline/train/internal/backend/backend.h"
#include "shapeline/train/internal/backend/cpu/kernels/arithmetic.h"

#ifdef __SSE2__
#include <pmmintrin.h>
#endif

namespace shapeline::nn::internal::cpu {
namespace {

// Smaller blocks of a matmul spread better, but each packs its operands again.
constexpr int64_t kMaxBlockRows = 528;
constexpr int64_t kBlockRowUnit = 6;
constexpr int64_t kMaxBlockColumns = 256;
constexpr int64_t kBlockColumnUnit = 16;
constexpr int64_t kMinBlocks = 4;
constexpr int64_t kBlockMultiplications = int64_t{1} << 20;

void WithoutDenormals(absl::FunctionRef<void()> body) {
#ifdef __SSE2__
  const unsigned callers = _mm_getcsr();
  _mm_setcsr(callers | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
  body();
  _mm_setcsr(callers);
#else
  body();
#endif
}

// A value's segments, and the index at which each task's end.
struct SegmentTasks {
  std::vector<Segment> segments;
  std::vector<size_t> ends;
};

SegmentTasks CutIntoSegments(const Extents& extents) {
  const int64_t most =
      CeilDivide(kTaskFloats, std::max<int64_t>(extents.width, 1));
  const bool image = extents.step_axes == 2;
  SegmentTasks tasks;
  int64_t pending = 0;
  for (int64_t row = 0; row < extents.rows; ++row) {
    const int64_t lines = image ? extents.lengths[row] : 1;
    const int64_t length =
        image ? extents.column_lengths[row] : extents.lengths[row];
    for (int64_t line = 0; line < lines; ++line) {
      for (int64_t first = 0; first < length; first += most) {
        const int64_t positions = std::min(most, length - first);
        tasks.segments.push_back(
            {row, image ? line : first, image ? first : 0, positions});
        pending += positions;
        if (pending < most) continue;
        tasks.ends.push_back(tasks.segments.size());
        pending = 0;
      }
    }
  }
  if (pending > 0) tasks.ends.push_back(tasks.segments.size());
  return tasks;
}

}  // namespace

void Workers::ForEach(int64_t tasks, absl::FunctionRef<void(int64_t)> body) {
  pool_.ForEach(tasks, [&](int64_t task, int /*worker*/) {
    WithoutDenormals([&] { body(task); });
  });
}

void Workers::ForEachPiece(int64_t count,
                           absl::FunctionRef<void(int64_t, int64_t)> body) {
  ForEach(CeilDivide(count, kTaskFloats), [&](int64_t task) {
    const int64_t first = task * kTaskFloats;
    body(first, std::min(kTaskFloats, count - first));
  });
}

void Workers::ForEachSegment(const Extents& extents,
                             absl::FunctionRef<void(const Segment&)> body) {
  SumSegments(extents, 0,
              [&](const Segment& segment, float* /*sums*/) { body(segment); });
}

std::vector<float> Workers::SumSegments(
    const Extents& extents, int64_t count,
    absl::FunctionRef<void(const Segment&, float*)> body) {
  const SegmentTasks tasks = CutIntoSegments(extents);
  // No two tasks' sums share a cache line.
  const int64_t pitch = count == 0 ? 0 : Aligned(count) + Aligned(1);
  std::vector<float> sums(tasks.ends.size() * pitch);
  ForEach(std::ssize(tasks.ends), [&](int64_t task) {
    for (size_t index = task == 0 ? 0 : tasks.ends[task - 1];
         index < tasks.ends[task]; ++index) {
      body(tasks.segments[index], sums.data() + task * pitch);
    }
  });
  std::vector<double> totals(count);
  for (int64_t first = 0; first < std::ssize(sums); first += pitch) {
    for (int64_t i = 0; i < count; ++i) totals[i] += sums[first + i];
  }
  return {totals.begin(), totals.end()};
}

std::vector<float> Workers::SumPositions(const Extents& extents, Floats x) {
  return SumSegments(
      extents, extents.width, [&](const Segment& segment, float* sums) {
        AddRows(segment.positions, extents.width, segment.In(extents, x), sums);
      });
}

void Workers::Matmul(const Matrix& a, const Matrix& b, const Matrix& c,
                     Addend addend) {
  const int64_t rows = c.rows.count;
  const int64_t columns = c.columns.count;
  if (rows == 0 || columns == 0) return;
  int64_t down = CeilDivide(rows, kMaxBlockRows);
  int64_t across = CeilDivide(columns, kMaxBlockColumns);
  const int64_t wanted = std::min(
      kMinBlocks, rows * columns * a.columns.count / kBlockMultiplications);
  while (down * across < wanted || (wanted > 1 && down * across % 2 == 1)) {
    ++(rows / down >= columns / across ? down : across);
  }
  const int64_t height = CeilDivide(rows, down * kBlockRowUnit) * kBlockRowUnit;
  const int64_t width =
      CeilDivide(columns, across * kBlockColumnUnit) * kBlockColumnUnit;
  across = CeilDivide(columns, width);
  ForEach(CeilDivide(rows, height) * across, [&](int64_t task) {
    const int64_t row = task / across * height;
    const int64_t column = task % across * width;
    Addend block = addend;
    if (block.bias != nullptr) block.bias += column;
    cpu::Matmul(a.Rows(row, height), b.Columns(column, width),
                c.Rows(row, height).Columns(column, width), block);
  });
}

}  // namespace shapeline::nn::internal::cpu
