#pragma once

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "shapeline/base/thread_pool.h"
#include "shapeline/train/internal/backend/cpu/kernels/matmul.h"
#include "shapeline/train/internal/backend/descriptors.h"

namespace shapeline::nn::internal::cpu {

// Real positions that lie side by side, in any value of the same true lengths.
struct Segment {
  int64_t row = 0;
  int64_t step = 0;
  int64_t column = 0;
  int64_t positions = 0;

  // Where they start in a value's numbers, or its gradient's.
  float* In(const Extents& extents, Floats numbers) const {
    return numbers ? numbers.address() + extents.Offset(row, step, column)
                   : nullptr;
  }
  float* Values(const Operand& x) const { return In(x.extents, x.values); }
  float* Gradient(const Operand& x) const { return In(x.extents, x.gradient); }
};

// Shares work among threads. Work is cut into tasks by its shape alone, and no
// two tasks add to the same number, so results do not depend on the threads.
class Workers {
 public:
  explicit Workers(int threads) : pool_(threads) {}

  // Tasks run with denormal numbers flushed to zero: fading gradients are full
  // of them, and each costs as much as a hundred ordinary operations.
  void ForEach(int64_t tasks, absl::FunctionRef<void(int64_t task)> body);

  // Covers `count` adjacent numbers.
  void ForEachPiece(int64_t count,
                    absl::FunctionRef<void(int64_t first, int64_t count)> body);

  // Covers a value's real positions.
  void ForEachSegment(const Extents& extents,
                      absl::FunctionRef<void(const Segment&)> body);

  // The same, and returns the totals of `count` sums that `body` adds to.
  std::vector<float> SumSegments(
      const Extents& extents, int64_t count,
      absl::FunctionRef<void(const Segment&, float* sums)> body);

  // The sum of a value's real positions.
  std::vector<float> SumPositions(const Extents& extents, Floats x);

  void Matmul(const Matrix& a, const Matrix& b, const Matrix& c,
              Addend addend = {});

 private:
  shapeline::internal::ThreadPool pool_;
};

// The floats that are worth a task.
inline constexpr int64_t kTaskFloats = int64_t{1} << 15;

}  // namespace shapeline::nn::internal::cpu
