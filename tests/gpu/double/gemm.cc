// cuBLAS's GEMM, on column-major matrices.
#include <cublas_v2.h>

#include "tests/gpu/double/handles.h"

namespace shapeline::gpu_double {
namespace {

struct Operands {
  const float* data;
  bool turned;
  int64_t rows;
  int64_t columns;
  int64_t pitch;
  int64_t batch_pitch;

  float At(int64_t batch, int64_t row, int64_t column) const {
    return data[batch * batch_pitch +
                (turned ? row * pitch + column : column * pitch + row)];
  }
  Region Span(int64_t batches) const {
    const int64_t line = turned ? columns : rows;
    Require(data != nullptr && line > 0 && pitch >= line,
            "a matrix is empty, or its pitch too small");
    return {data, sizeof(float) * ((batches - 1) * batch_pitch +
                                   (rows * columns / line - 1) * pitch + line)};
  }
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,google-runtime-int): cuBLAS's.
extern "C" cublasStatus_t cublasSgemmStridedBatched_64(
    cublasHandle_t handle, cublasOperation_t turn_a, cublasOperation_t turn_b,
    int64_t m, int64_t n, int64_t k, const float* alpha, const float* a_data,
    int64_t a_pitch, long long a_stride, const float* b_data, int64_t b_pitch,
    long long b_stride, const float* beta, float* c_data, int64_t c_pitch,
    long long c_stride, int64_t batches) {
  // NOLINTEND(readability-identifier-naming,google-runtime-int)
  return Call(CUBLAS_STATUS_INVALID_VALUE, [&](Machine& machine) {
    const Session session = SessionOf(handle);
    const Operands a = {a_data, turn_a == CUBLAS_OP_T, m, k, a_pitch, a_stride};
    const Operands b = {b_data, turn_b == CUBLAS_OP_T, k, n, b_pitch, b_stride};
    const Region written =
        Operands{c_data, false, m, n, c_pitch, c_stride}.Span(batches);
    Require(batches == 1 || c_stride >= (n - 1) * c_pitch + m,
            "the results overlap");
    machine.RequireMemory({written}, {a.Span(batches), b.Span(batches)});
    machine.Enqueue(session.stream, [=, alpha = *alpha, beta = *beta] {
      const auto round = [&](float x) -> double {
        return session.tf32 ? Tf32(x) : x;
      };
      for (int64_t batch = 0; batch < batches; ++batch) {
        for (int64_t j = 0; j < n; ++j) {
          std::vector<double> column(m);
          for (int64_t l = 0; l < k; ++l) {
            const double factor = round(b.At(batch, l, j));
            for (int64_t i = 0; i < m; ++i)
              column[i] += round(a.At(batch, i, l)) * factor;
          }
          Blend(alpha, column, beta, c_data + batch * c_stride + j * c_pitch);
        }
      }
    });
  });
}

}  // namespace shapeline::gpu_double
