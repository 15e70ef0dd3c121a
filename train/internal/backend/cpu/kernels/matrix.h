// The files of this folder are the CPU back end's inner loops, each for one
// thread. They alone include Eigen, and they alone are built for a newer
// processor, so nothing here may run before MakeCpuBackend has checked for it.
//
// Keep containers and other out-of-line templates of the standard library out
// of them: the linker could give their copies to code on an older processor.
#pragma once

#include <cstdint>

namespace shapeline::nn::internal::cpu {

// Where the rows, or the columns, of a matrix lie. With a table, a matmul can
// skip padding, or read a convolution's patches without their being copied.
struct Spacing {
  int64_t count = 0;
  int64_t stride = 1;
  const int64_t* table = nullptr;  // Null for 0, 1, 2 and so on.

  [[gnu::always_inline]] int64_t operator[](int64_t index) const {
    return (table != nullptr ? table[index] : index) * stride;
  }
  [[gnu::always_inline]] bool contiguous() const {
    return table == nullptr && stride == 1;
  }
};

// Element (i, j) is data[rows[i] + columns[j]].
struct Matrix {
  float* data = nullptr;
  Spacing rows = {};
  Spacing columns = {};

  [[gnu::always_inline]] Matrix Transposed() const {
    return {data, columns, rows};
  }
  // At most `count` rows.
  [[gnu::always_inline]] Matrix Rows(int64_t first, int64_t count) const {
    Matrix part = *this;
    part.rows.count = count < rows.count - first ? count : rows.count - first;
    if (rows.table != nullptr) {
      part.rows.table += first;
    } else {
      part.data += first * rows.stride;
    }
    return part;
  }
  [[gnu::always_inline]] Matrix Columns(int64_t first, int64_t count) const {
    return Transposed().Rows(first, count).Transposed();
  }
};

[[gnu::always_inline]] inline Matrix RowMajor(float* data, int64_t rows,
                                              int64_t columns) {
  return {data, {rows, columns}, {columns, 1}};
}

}  // namespace shapeline::nn::internal::cpu
