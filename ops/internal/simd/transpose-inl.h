// Highway compiles this header once for each instruction set.
#if defined(SL_TRANSPOSE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SL_TRANSPOSE_INL_H
#undef SL_TRANSPOSE_INL_H
#else
#define SL_TRANSPOSE_INL_H
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace shapeline::internal::HWY_NAMESPACE {

// Transposes the square that the vectors form in each of their 16-byte blocks.
template <typename D, size_t kSide>
HWY_INLINE void TransposeBlocks([[maybe_unused]] D d,
                                hwy::HWY_NAMESPACE::Vec<D> (&rows)[kSide]) {
#if HWY_TARGET != HWY_SCALAR
  namespace hn = hwy::HWY_NAMESPACE;
#pragma GCC unroll 4
  for (size_t round = 1; round < kSide; round *= 2) {
    hn::Vec<D> mixed[kSide];
#pragma GCC unroll 8
    for (size_t i = 0; i < kSide / 2; ++i) {
      mixed[2 * i] = hn::InterleaveLower(d, rows[i], rows[i + kSide / 2]);
      mixed[2 * i + 1] = hn::InterleaveUpper(d, rows[i], rows[i + kSide / 2]);
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < kSide; ++i) rows[i] = mixed[i];
  }
#else
  static_cast<void>(rows);
#endif
}

// Stores the vector's first 16-byte block at `to`, and a second `step` further.
template <typename D, typename T>
HWY_INLINE void StoreBlocks(hwy::HWY_NAMESPACE::Vec<D> blocks, D d, T* to,
                            [[maybe_unused]] int64_t step) {
  namespace hn = hwy::HWY_NAMESPACE;
#if HWY_MAX_BYTES > 16
  if constexpr (hn::MaxLanes(D()) * sizeof(T) > 16) {
    const hn::Half<D> half;
    hn::StoreU(hn::LowerHalf(half, blocks), half, to);
    hn::StoreU(hn::UpperHalf(half, blocks), half, to + step);
    return;
  }
#endif
  hn::StoreU(blocks, d, to);
}

}  // namespace shapeline::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
