#include "shapeline/ops/internal/simd/shuffle.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "shapeline/ops/internal/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shapeline/ops/internal/simd/shuffle.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "shapeline/ops/internal/simd/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace shapeline::internal::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// A Transposition whose pitches count elements.
template <typename T>
struct Matrices {
  const T* from;
  int64_t from_pitch;
  T* to;
  int64_t to_pitch;
  int64_t rows;
  int64_t columns;
};

template <typename T>
void TransposeEach(const Matrices<T> m) {
  for (int64_t column = 0; column < m.columns; ++column) {
    for (int64_t row = 0; row < m.rows; ++row) {
      std::memcpy(m.to + column * m.to_pitch + row,
                  m.from + row * m.from_pitch + column, sizeof(T));
    }
  }
}

#if HWY_TARGET != HWY_SCALAR
// Requires a tile's rows and columns. The last tiles overlap those before them.
template <typename D, typename T>
void TransposeTiles(D d, const Matrices<T> m) {
  constexpr int64_t kRows = 16 / sizeof(T);
  constexpr int64_t kColumns = hn::MaxLanes(D());
  // So many rows stay in the cache while their columns are visited.
  constexpr int64_t kBand = 64;
  for (int64_t band = 0; band < m.rows; band += kBand) {
    for (int64_t x = 0; x < m.columns; x += kColumns) {
      const int64_t column = std::min(x, m.columns - kColumns);
      for (int64_t y = band; y < std::min(band + kBand, m.rows); y += kRows) {
        const int64_t row = std::min(y, m.rows - kRows);
        const T* from = m.from + row * m.from_pitch + column;
        T* to = m.to + column * m.to_pitch + row;
        hn::Vec<D> tile[kRows];
#pragma GCC unroll 16
        for (int64_t i = 0; i < kRows; ++i) {
          tile[i] = hn::LoadU(d, from + i * m.from_pitch);
        }
        TransposeBlocks(d, tile);
#pragma GCC unroll 16
        for (int64_t i = 0; i < kRows; ++i) {
          StoreBlocks(tile[i], d, to + i * m.to_pitch, kRows * m.to_pitch);
        }
      }
    }
  }
}

// From pixels to planes. Requires dense rows, and a vector's worth of them.
template <int kChannels, typename T>
void SplitChannels(const Matrices<T> m) {
  const hn::ScalableTag<T> d;
  const int64_t lanes = hn::Lanes(d);
  for (int64_t next = 0; next < m.rows; next += lanes) {
    const int64_t i = std::min(next, m.rows - lanes);
    const T* const from = m.from + i * kChannels;
    hn::Vec<decltype(d)> v[4];
    if (kChannels == 2) hn::LoadInterleaved2(d, from, v[0], v[1]);
    if (kChannels == 3) hn::LoadInterleaved3(d, from, v[0], v[1], v[2]);
    if (kChannels == 4) hn::LoadInterleaved4(d, from, v[0], v[1], v[2], v[3]);
    for (int c = 0; c < kChannels; ++c) {
      hn::StoreU(v[c], d, m.to + c * m.to_pitch + i);
    }
  }
}

// The reverse.
template <int kChannels, typename T>
void MergeChannels(const Matrices<T> m) {
  const hn::ScalableTag<T> d;
  const int64_t lanes = hn::Lanes(d);
  for (int64_t next = 0; next < m.columns; next += lanes) {
    const int64_t i = std::min(next, m.columns - lanes);
    hn::Vec<decltype(d)> v[4];
    for (int c = 0; c < kChannels; ++c) {
      v[c] = hn::LoadU(d, m.from + c * m.from_pitch + i);
    }
    T* const to = m.to + i * kChannels;
    if (kChannels == 2) hn::StoreInterleaved2(v[0], v[1], d, to);
    if (kChannels == 3) hn::StoreInterleaved3(v[0], v[1], v[2], d, to);
    if (kChannels == 4) hn::StoreInterleaved4(v[0], v[1], v[2], v[3], d, to);
  }
}
#endif

template <typename T>
void TransposeAs(const Transposition& matrix) {
  constexpr int64_t kSize = sizeof(T);
  const Matrices<T> m = {static_cast<const T*>(matrix.from),
                         matrix.from_pitch / kSize,
                         static_cast<T*>(matrix.to),
                         matrix.to_pitch / kSize,
                         matrix.rows,
                         matrix.columns};
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<T> d;
  const int64_t lanes = hn::Lanes(d);
  if constexpr (kSize < 8) {
    if (m.from_pitch == m.columns && m.rows >= lanes) {
      if (m.columns == 2) return SplitChannels<2>(m);
      if (m.columns == 3) return SplitChannels<3>(m);
      if (m.columns == 4) return SplitChannels<4>(m);
    }
    if (m.to_pitch == m.rows && m.columns >= lanes) {
      if (m.rows == 2) return MergeChannels<2>(m);
      if (m.rows == 3) return MergeChannels<3>(m);
      if (m.rows == 4) return MergeChannels<4>(m);
    }
  }
  if (m.rows * kSize >= 16 && m.columns >= lanes) return TransposeTiles(d, m);
  if (m.rows * kSize >= 16 && m.columns * kSize >= 16) {
    return TransposeTiles(hn::Full128<T>(), m);
  }
#endif
  TransposeEach(m);
}

void TransposeMatrix(const Transposition& matrix) {
  if (matrix.element_bytes == 1) return TransposeAs<uint8_t>(matrix);
  if (matrix.element_bytes == 2) return TransposeAs<uint16_t>(matrix);
  if (matrix.element_bytes == 4) return TransposeAs<uint32_t>(matrix);
  TransposeAs<uint64_t>(matrix);
}

// Moves as many whole elements at a time as 16 bytes hold. It reads forwards,
// which processors prefetch best.
template <int kSize>
void ReverseAs(const uint8_t* from, int64_t count, uint8_t* to) {
  int64_t left = count * kSize;
#if HWY_TARGET != HWY_SCALAR
  constexpr int kStep = 16 / kSize * kSize;
  static constexpr auto kPlaces = [] {
    std::array<uint8_t, 16> places = {};
    for (int i = 0; i < kStep; ++i)
      places[16 - (i / kSize + 1) * kSize + i % kSize] = i;
    return places;
  }();
  const hn::Full128<uint8_t> d;
  const auto order = hn::LoadU(d, kPlaces.data());
#pragma GCC unroll 4
  for (; left >= 16; left -= kStep, from += kStep) {
    hn::StoreU(hn::TableLookupBytes(hn::LoadU(d, from), order), d,
               to + left - 16);
  }
#endif
  for (; left > 0; left -= kSize, from += kSize) {
    std::memcpy(to + left - kSize, from, kSize);
  }
}

void ReverseElements(const uint8_t* from, int64_t count, int64_t size,
                     uint8_t* to) {
  if (size == 1) return ReverseAs<1>(from, count, to);
  if (size == 2) return ReverseAs<2>(from, count, to);
  if (size == 3) return ReverseAs<3>(from, count, to);
  if (size == 4) return ReverseAs<4>(from, count, to);
  if (size == 8) return ReverseAs<8>(from, count, to);
  if (size == 12) return ReverseAs<12>(from, count, to);
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(to + i * size, from + (count - 1 - i) * size, size);
  }
}

}  // namespace
}  // namespace shapeline::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shapeline::internal {

HWY_EXPORT(TransposeMatrix);
void TransposeMatrix(const Transposition& matrix) {
  SL_DISPATCH(TransposeMatrix)(matrix);
}

HWY_EXPORT(ReverseElements);
void ReverseElements(const std::byte* from, int64_t count, int64_t size,
                     std::byte* to) {
  SL_DISPATCH(ReverseElements)(reinterpret_cast<const uint8_t*>(from), count,
                               size, reinterpret_cast<uint8_t*>(to));
}

}  // namespace shapeline::internal
#endif
