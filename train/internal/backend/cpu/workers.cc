#include "shapeline/train/internal/backend/cpu/workers.h"

#include <algorithm>

#include "shapeline/train/internal/backend/backend.h"
#include "shapeline/train/internal/backend/cpu/kernels/arithmetic.h"

#ifdef __SSE2__
#include <pmmintrin.h>
#endif

namespace shapeline::nn::internal::cpu {
namespace {

// Smaller shares of a product spread better, but each packs its operands anew.
constexpr int64_t kMostShareRows = 528;
constexpr int64_t kShareRowUnit = 6;
constexpr int64_t kMostShareColumns = 256;
constexpr int64_t kShareColumnUnit = 16;
constexpr int64_t kFewestShares = 4;
constexpr int64_t kShareMultiplications = int64_t{1} << 20;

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

// A value's stretches, and the index at which each task's end.
struct StretchTasks {
  std::vector<Stretch> stretches;
  std::vector<size_t> ends;
};

StretchTasks CutIntoStretches(const Extents& extents) {
  const int64_t most =
      CeilDivide(kTaskFloats, std::max<int64_t>(extents.width, 1));
  const bool image = extents.step_axes == 2;
  StretchTasks tasks;
  int64_t pending = 0;
  for (int64_t row = 0; row < extents.rows; ++row) {
    const int64_t lines = image ? extents.lengths[row] : 1;
    const int64_t length =
        image ? extents.column_lengths[row] : extents.lengths[row];
    for (int64_t line = 0; line < lines; ++line) {
      for (int64_t first = 0; first < length; first += most) {
        const int64_t places = std::min(most, length - first);
        tasks.stretches.push_back(
            {row, image ? line : first, image ? first : 0, places});
        pending += places;
        if (pending < most) continue;
        tasks.ends.push_back(tasks.stretches.size());
        pending = 0;
      }
    }
  }
  if (pending > 0) tasks.ends.push_back(tasks.stretches.size());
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

void Workers::ForEachStretch(const Extents& extents,
                             absl::FunctionRef<void(const Stretch&)> body) {
  SumStretches(extents, 0,
               [&](const Stretch& stretch, float* /*sums*/) { body(stretch); });
}

std::vector<float> Workers::SumStretches(
    const Extents& extents, int64_t count,
    absl::FunctionRef<void(const Stretch&, float*)> body) {
  const StretchTasks tasks = CutIntoStretches(extents);
  // No two tasks' sums share a cache line.
  const int64_t pitch = count == 0 ? 0 : Aligned(count) + Aligned(1);
  std::vector<float> sums(tasks.ends.size() * pitch);
  ForEach(std::ssize(tasks.ends), [&](int64_t task) {
    for (size_t index = task == 0 ? 0 : tasks.ends[task - 1];
         index < tasks.ends[task]; ++index) {
      body(tasks.stretches[index], sums.data() + task * pitch);
    }
  });
  std::vector<double> totals(count);
  for (int64_t first = 0; first < std::ssize(sums); first += pitch) {
    for (int64_t i = 0; i < count; ++i) totals[i] += sums[first + i];
  }
  return {totals.begin(), totals.end()};
}

std::vector<float> Workers::SumPlaces(const Extents& extents, Floats x) {
  return SumStretches(
      extents, extents.width, [&](const Stretch& stretch, float* sums) {
        AddRows(stretch.places, extents.width, stretch.In(extents, x), sums);
      });
}

void Workers::Multiply(const Matrix& a, const Matrix& b, const Matrix& c,
                       Addend addend) {
  const int64_t rows = c.rows.count;
  const int64_t columns = c.columns.count;
  if (rows == 0 || columns == 0) return;
  int64_t down = CeilDivide(rows, kMostShareRows);
  int64_t across = CeilDivide(columns, kMostShareColumns);
  const int64_t wanted = std::min(
      kFewestShares, rows * columns * a.columns.count / kShareMultiplications);
  while (down * across < wanted || (wanted > 1 && down * across % 2 == 1)) {
    ++(rows / down >= columns / across ? down : across);
  }
  const int64_t height = CeilDivide(rows, down * kShareRowUnit) * kShareRowUnit;
  const int64_t width =
      CeilDivide(columns, across * kShareColumnUnit) * kShareColumnUnit;
  across = CeilDivide(columns, width);
  ForEach(CeilDivide(rows, height) * across, [&](int64_t task) {
    const int64_t row = task / across * height;
    const int64_t column = task % across * width;
    Addend share = addend;
    if (share.bias != nullptr) share.bias += column;
    cpu::Multiply(a.Rows(row, height), b.Columns(column, width),
                  c.Rows(row, height).Columns(column, width), share);
  });
}

}  // namespace shapeline::nn::internal::cpu
