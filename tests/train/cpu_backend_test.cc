// The reference files are small. These sizes cross the blocks and the tasks
// into which the CPU back end cuts its work, and plain loops give the answers.
#include <gmock/gmock.h>

#include <numeric>
#include <vector>

#include "fixtures.h"
#include "shapeline/testing/status_matchers.h"
#include "shapeline/train/internal/backend/cpu/workers.h"

namespace shapeline::nn::fixtures {
namespace {

using shapeline::testing::Unwrap;

using internal::cpu::Matrix;
using internal::cpu::RowMajor;

float At(const Matrix& matrix, int64_t row, int64_t column) {
  return matrix.data[matrix.rows[row] + matrix.columns[column]];
}

// Stored by rows, by columns, or by rows that a table puts in reverse.
class StoredMatrix {
 public:
  StoredMatrix(int64_t rows, int64_t columns, int form)
      : values_(ValuesOf(Noise({rows, columns}, form))), table_(rows) {
    std::iota(table_.rbegin(), table_.rend(), 0);
    matrix_ = RowMajor(values_.data(), rows, columns);
    if (form == 1) matrix_ = {values_.data(), {rows, 1}, {columns, rows}};
    if (form == 2) matrix_.rows.table = table_.data();
  }

  const Matrix& matrix() const { return matrix_; }

 private:
  std::vector<float> values_;
  std::vector<int64_t> table_;
  Matrix matrix_;
};

TEST(CpuBackendTest, MatmulsOfEveryFormMatchPlainLoops) {
  Unwrap(CpuDevice());  // It checks the processor.
  internal::cpu::Workers workers(2);
  for (const Shape& size : std::vector<Shape>{{1, 1, 1},
                                              {5, 0, 7},
                                              {2, 1030, 19},
                                              {51, 1029, 3},
                                              {13, 300, 100},
                                              {7, 9, 530},
                                              {601, 30, 33}}) {
    for (int form = 0; form < 9; ++form) {
      const StoredMatrix a(size[0], size[1], form % 3);
      const StoredMatrix b(size[1], size[2], form / 3);
      const StoredMatrix before(size[0], size[2], 2);
      const StoredMatrix c(size[0], size[2], 2);
      const std::vector<float> bias = ValuesOf(Noise({size[2]}));
      const bool add = form % 2 == 0;
      workers.Matmul(a.matrix(), b.matrix(), c.matrix(),
                     {add, add ? nullptr : bias.data()});
      for (int64_t i = 0; i < size[0]; ++i) {
        for (int64_t j = 0; j < size[2]; ++j) {
          double sum = add ? At(before.matrix(), i, j) : bias[j];
          for (int64_t k = 0; k < size[1]; ++k) {
            sum += At(a.matrix(), i, k) * At(b.matrix(), k, j);
          }
          ASSERT_NEAR(At(c.matrix(), i, j), sum, 2e-3) << size << form;
        }
      }
    }
  }
}

}  // namespace
}  // namespace shapeline::nn::fixtures
