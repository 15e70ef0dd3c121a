// Loops that use AVX2 where the processor has it. No source is built with other
// flags than the rest, so the library runs on any processor of its kind, and no
// inline function is shared with a program that is built for another. Results
// are the same either way: nothing is fused or reordered.
#pragma once

#include <cstdint>
#include <cstring>

#include "shapeline/base/fast_paths.h"

// For all that a Vectorized loop calls, so that it is compiled along with it.
#define SL_INLINE [[gnu::always_inline]] inline

namespace shapeline::internal {

#ifdef __x86_64__
template <typename Loop>
[[gnu::target("avx2"), gnu::flatten]] void WithAvx2(const Loop& loop) {
  loop();
}
#endif

template <typename Loop>
void Vectorized(const Loop& loop) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && FastPathsEnabled()) {
    return WithAvx2(loop);
  }
#endif
  loop();
}

inline constexpr int64_t kLanes = 8;
using Lanes = float __attribute__((vector_size(kLanes * sizeof(float))));

// Of vector `index` of an array, which need not be aligned.
SL_INLINE Lanes LoadLanes(const float* values, int64_t index = 0) {
  Lanes lanes;
  std::memcpy(&lanes, values + index * kLanes, sizeof(lanes));
  return lanes;
}

SL_INLINE void StoreLanes(Lanes lanes, float* values, int64_t index = 0) {
  std::memcpy(values + index * kLanes, &lanes, sizeof(lanes));
}

// Lane j of vector i becomes lane i of vector j.
SL_INLINE void TransposeLanes(Lanes (&v)[kLanes]) {
  Lanes pairs[kLanes];
  Lanes quads[kLanes];
#pragma GCC unroll 4
  for (int i = 0; i < kLanes; i += 2) {
    pairs[i] =
        __builtin_shufflevector(v[i], v[i + 1], 0, 8, 1, 9, 4, 12, 5, 13);
    pairs[i + 1] =
        __builtin_shufflevector(v[i], v[i + 1], 2, 10, 3, 11, 6, 14, 7, 15);
  }
#pragma GCC unroll 4
  for (int i = 0; i < kLanes; i += 2) {
    const int from = i / 4 * 4 + i % 4 / 2;
    quads[i] = __builtin_shufflevector(pairs[from], pairs[from + 2], 0, 1, 8, 9,
                                       4, 5, 12, 13);
    quads[i + 1] = __builtin_shufflevector(pairs[from], pairs[from + 2], 2, 3,
                                           10, 11, 6, 7, 14, 15);
  }
#pragma GCC unroll 4
  for (int i = 0; i < kLanes / 2; ++i) {
    v[i] = __builtin_shufflevector(quads[i], quads[i + 4], 0, 1, 2, 3, 8, 9, 10,
                                   11);
    v[i + 4] = __builtin_shufflevector(quads[i], quads[i + 4], 4, 5, 6, 7, 12,
                                       13, 14, 15);
  }
}

}  // namespace shapeline::internal
