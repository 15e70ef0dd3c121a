// Matrix multiplication, blocked as by Goto and van de Geijn (2008). Eigen's
// own would pack a recurrence's weights again in every step, and takes no
// tables.
#pragma once

#include <cstdint>

#include "shapeline/train/internal/backend/cpu/kernels/matrix.h"

namespace shapeline::nn::internal::cpu {

// What a matmul is added to: zeros, unless one of these is given.
struct Addend {
  bool result = false;          // What `c` holds.
  const float* bias = nullptr;  // One number for each column.
};

// A matmul of this many rows or columns, or fewer, packs nothing large.
inline constexpr int64_t kThin = 3;

// c = a * b + addend. The columns of `c` must be contiguous.
void Matmul(const Matrix& a, const Matrix& b, const Matrix& c,
            Addend addend = {});

// The same for a `b` that serves many matmuls, and so is packed once. It must
// have rows.
int64_t PackedSize(int64_t rows, int64_t columns);
void Pack(const Matrix& b, float* packed);
void MatmulPacked(const Matrix& a, const float* packed, const Matrix& c,
                  Addend addend = {});

}  // namespace shapeline::nn::internal::cpu
