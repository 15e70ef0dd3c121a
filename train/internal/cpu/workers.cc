#include "shapeline/train/internal/cpu/workers.h"

#include <algorithm>

#include "shapeline/train/internal/cpu/arithmetic.h"

#ifdef __SSE2__
#include <pmmintrin.h>
#endif

namespace shapeline::nn::internal::cpu {
namespace {

// Smaller tiles share out better, but each packs its operands anew.
constexpr int64_t kFewestTileRows = 48;
constexpr int64_t kMostTileRows = 192;
constexpr int64_t kMostTileColumns = 512;

int64_t CeilDivide(int64_t a, int64_t b) { return (a + b - 1) / b; }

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

}  // namespace

void Workers::ForEach(int64_t tasks, absl::FunctionRef<void(int64_t)> body) {
  pool_.ForEach(tasks, [&](int64_t task, int /*worker*/) {
    WithoutDenormals([&] { body(task); });
  });
}

void Workers::MatMul(const Product& product, const float* a, const float* b,
                     float* c) {
  const Strides strides = {
      .a = product.transpose_a ? product.rows : product.depth,
      .b = product.transpose_b ? product.depth : product.columns,
      .c = product.columns};
  const int64_t tile_rows =
      std::clamp(CeilDivide(product.rows, 4), kFewestTileRows, kMostTileRows);
  const int64_t across = CeilDivide(product.columns, kMostTileColumns);
  ForEach(CeilDivide(product.rows, tile_rows) * across, [&](int64_t task) {
    const int64_t row = task / across * tile_rows;
    const int64_t column = task % across * kMostTileColumns;
    Product tile = product;
    tile.rows = std::min(tile_rows, product.rows - row);
    tile.columns = std::min(kMostTileColumns, product.columns - column);
    Multiply(tile, strides, a + row * (product.transpose_a ? 1 : strides.a),
             b + column * (product.transpose_b ? strides.b : 1),
             c + row * strides.c + column);
  });
}

}  // namespace shapeline::nn::internal::cpu
