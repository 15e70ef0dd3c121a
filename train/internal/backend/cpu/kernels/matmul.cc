#include "shapeline/train/internal/backend/cpu/kernels/matmul.h"

#include <array>
#include <cstring>
#include <utility>

// Each sum takes the same steps on AVX-512 and AVX2, so both give the same
// bits.
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE \
  "shapeline/train/internal/backend/cpu/kernels/matmul.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace shapeline::nn::internal::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// The columns of `b` that are packed together.
constexpr int64_t kPanel = 16;
constexpr hn::CappedTag<float, kPanel> kFloats;
constexpr int64_t kLanes = hn::MaxLanes(kFloats);
using Lanes = hn::Vec<decltype(kFloats)>;
// The width of a dot product's vectors decides the order of its sum.
constexpr hn::CappedTag<float, 8> kDotFloats;
constexpr int64_t kDotLanes = hn::MaxLanes(kDotFloats);
using DotLanes = hn::Vec<decltype(kDotFloats)>;

// A tile's sums fill 12 of AVX2's 16 registers, or 24 of AVX-512's 32.
constexpr int64_t kTileRows = 6;
constexpr int64_t kTilePanels = kLanes == kPanel ? 4 : 1;
// A panel of `b` stays in the first cache, and blocks of both in the second.
constexpr int64_t kBlockDepth = 256;
constexpr int64_t kBlockTiles = 8;
constexpr int64_t kBlockRows = kBlockTiles * kTileRows;
constexpr int64_t kBlockColumns = 16 * kPanel;
// With fewer columns, packing `a` costs more than its stride does.
constexpr int64_t kColumnsToPackFor = 6 * kPanel;
constexpr int64_t kPrefetchDepth = 8;
constexpr int64_t kDotRows = 4;
constexpr int64_t kDotDepth = 1024;

int64_t Min(int64_t a, int64_t b) { return a < b ? a : b; }
int64_t PanelsFor(int64_t columns) { return (columns + kPanel - 1) / kPanel; }

// The size of the fewest equal blocks that are no larger than `most`.
int64_t EvenBlockSize(int64_t count, int64_t most) {
  const int64_t blocks = (count + most - 1) / most;
  return (count + blocks - 1) / blocks;
}

struct Tile {
  int64_t rows;
  const float* a[kTileRows];
  float* c[kTileRows];
};

// Some panels' columns of a tile. `offsets` says where a row's numbers lie.
struct PanelWork {
  const int64_t* offsets;
  int64_t depth;
  const float* panel;
  int64_t pitch;  // From one panel to the next.
  int64_t first_column;
  int64_t columns;
  bool add;
  float bias[kTilePanels * kPanel];
};

// For a vector that reaches past the last column.
HWY_NOINLINE void StoreEdge(Lanes sums, int64_t count, bool add, float* c) {
  float edge[kLanes];
  hn::StoreU(sums, kFloats, edge);
  for (int64_t j = 0; j < count; ++j) c[j] = add ? c[j] + edge[j] : edge[j];
}

template <int64_t Rows, int64_t Panels>
void MultiplyTile(const Tile& tile, const PanelWork& work) {
  constexpr int64_t kVectors = Panels * kPanel / kLanes;
  Lanes sums[Rows][kVectors];
#pragma GCC unroll 24
  for (int64_t i = 0; i < Rows * kVectors; ++i) {
    const int64_t column = i % kVectors * kLanes;
    sums[i / kVectors][i % kVectors] = hn::LoadU(kFloats, work.bias + column);
    if (column % kPanel != 0) continue;
    __builtin_prefetch(tile.c[i / kVectors] + work.first_column + column, 1);
  }
  const float* panel = work.panel;
#pragma GCC unroll 2
  for (int64_t k = 0; k < work.depth; ++k, panel += kPanel) {
    Lanes b[kVectors];
#pragma GCC unroll 4
    for (int64_t j = 0; j < kVectors; ++j) {
      b[j] = hn::LoadU(kFloats, panel + j * kLanes / kPanel * work.pitch +
                                    j * kLanes % kPanel);
    }
    const int64_t offset = work.offsets[k];
#pragma GCC unroll 6
    for (int64_t row = 0; row < Rows; ++row) {
      const Lanes a = hn::Set(kFloats, tile.a[row][offset]);
#pragma GCC unroll 4
      for (int64_t j = 0; j < kVectors; ++j) {
        sums[row][j] = hn::MulAdd(a, b[j], sums[row][j]);
      }
    }
  }
#pragma GCC unroll 24
  for (int64_t i = 0; i < Rows * kVectors; ++i) {
    const int64_t column = i % kVectors * kLanes;
    float* const c = tile.c[i / kVectors] + work.first_column + column;
    const Lanes sum = sums[i / kVectors][i % kVectors];
    if (column + kLanes > work.columns) {
      StoreEdge(sum, work.columns - column, work.add, c);
    } else {
      hn::StoreU(work.add ? sum + hn::LoadU(kFloats, c) : sum, kFloats, c);
    }
  }
}

using TileKernel = void (*)(const Tile&, const PanelWork&);

// By panels and then by rows, each counted from 1.
template <int64_t... Index>
constexpr std::array<TileKernel, sizeof...(Index)> TileKernels(
    std::integer_sequence<int64_t, Index...> /*all*/) {
  return {MultiplyTile<Index % kTileRows + 1, Index / kTileRows + 1>...};
}
constexpr auto kTileKernels =
    TileKernels(std::make_integer_sequence<int64_t, kTilePanels * kTileRows>());

// Cuts a block of rows into tiles as evenly as can be, since one of few rows is
// slow. Returns their number.
int64_t CutIntoTiles(const Matrix& a, const Matrix& c, Tile* tiles) {
  const int64_t count = (a.rows.count + kTileRows - 1) / kTileRows;
  const int64_t spare = count * kTileRows - a.rows.count;
  const int64_t rows = kTileRows - spare / count;
  const int64_t shorter = spare % count;
  for (int64_t index = 0, row = 0; index < count; ++index) {
    Tile& tile = tiles[index];
    tile.rows = index < shorter ? rows - 1 : rows;
    for (int64_t i = 0; i < tile.rows; ++i, ++row) {
      tile.a[i] = a.data + a.rows[row];
      tile.c[i] = c.data + c.rows[row];
    }
  }
  return count;
}

// Moves each tile's numbers to a [depth, kTileRows] of its own.
void PackTiles(const Spacing& depth, int64_t count, Tile* __restrict tiles,
               float* __restrict to) {
  bool adjacent[kBlockTiles];
  for (int64_t index = 0; index < count; ++index) {
    const Tile& tile = tiles[index];
    adjacent[index] = tile.rows == kTileRows;
    for (int64_t i = 1; i < tile.rows; ++i) {
      adjacent[index] &= tile.a[i] == tile.a[0] + i;
    }
  }
  const int64_t size = depth.count * kTileRows;
  for (int64_t k = 0; k < depth.count; ++k) {
    const int64_t offset = depth[k];
    // These lines lie too far apart for the processor to prefetch them.
    const int64_t later = depth[Min(k + kPrefetchDepth, depth.count - 1)];
    for (int64_t index = 0; index < count; ++index) {
      const Tile& tile = tiles[index];
      float* const packed = to + index * size + k * kTileRows;
      __builtin_prefetch(tile.a[0] + later);
      if (adjacent[index]) {
        std::memcpy(packed, tile.a[0] + offset, kTileRows * sizeof(float));
        continue;
      }
      for (int64_t i = 0; i < tile.rows; ++i) packed[i] = tile.a[i][offset];
    }
  }
  for (int64_t index = 0; index < count; ++index) {
    for (int64_t i = 0; i < kTileRows; ++i) {
      tiles[index].a[i] = to + index * size + i;
    }
  }
}

// `a` has at most kBlockDepth columns, and panels lie `pitch` apart.
void MultiplyByPanels(const Matrix& a, const float* panels, int64_t pitch,
                      const Matrix& c, Addend addend) {
  const int64_t depth = a.columns.count;
  const bool pack = c.columns.count >= kColumnsToPackFor && depth > 1 &&
                    a.columns[1] - a.columns[0] != 1;
  int64_t offsets[kBlockDepth];
  for (int64_t k = 0; k < depth; ++k) {
    offsets[k] = pack ? k * kTileRows : a.columns[k];
  }
  alignas(64) float packed[kBlockRows * kBlockDepth];
  Tile tiles[kBlockTiles];
  PanelWork work = {offsets, depth, panels, pitch, 0, 0, addend.result, {}};
  for (int64_t row = 0; row < c.rows.count; row += kBlockRows) {
    const int64_t count =
        CutIntoTiles(a.Rows(row, kBlockRows), c.Rows(row, kBlockRows), tiles);
    if (pack) PackTiles(a.columns, count, tiles, packed);
    for (int64_t column = 0; column < c.columns.count; column += work.columns) {
      const int64_t left = c.columns.count - column;
      const int64_t wide = EvenBlockSize(PanelsFor(left), kTilePanels);
      work.panel = panels + column / kPanel * pitch;
      work.first_column = column;
      work.columns = Min(wide * kPanel, left);
      if (addend.bias != nullptr) {
        std::memcpy(work.bias, addend.bias + column,
                    work.columns * sizeof(float));
      }
      for (int64_t index = 0; index < count; ++index) {
        const Tile& tile = tiles[index];
        kTileKernels[(wide - 1) * kTileRows + tile.rows - 1](tile, work);
      }
    }
  }
}

// Whether a row can be read a whole vector at a time.
bool IsVectorizable(const Spacing& depth) {
  if (depth.count < kDotLanes) return false;
  if (depth.table == nullptr) return depth.stride == 1;
  for (int64_t k = 1; k < depth.count; ++k) {
    if (k % kDotLanes != 0 && depth[k] != depth[k - 1] + 1) return false;
  }
  return true;
}

// c += a * b as dot products, for few columns and at most kDotDepth of depth.
template <int64_t Columns>
void AddDots(const Matrix& a, const Matrix& b, const Matrix& c) {
  const int64_t depth = a.columns.count;
  const int64_t whole = depth / kDotLanes;
  alignas(64) float packed[Columns][kDotDepth];
  int64_t offsets[kDotDepth / kDotLanes];
  for (int64_t k = 0; k < depth; ++k) {
    if (k % kDotLanes == 0) offsets[k / kDotLanes] = a.columns[k];
    for (int64_t j = 0; j < Columns; ++j) {
      packed[j][k] = b.data[b.rows[k] + b.columns[j]];
    }
  }
  for (int64_t first = 0; first < c.rows.count; first += kDotRows) {
    const int64_t rows = Min(kDotRows, c.rows.count - first);
    const float* starts[kDotRows];
    for (int64_t i = 0; i < kDotRows; ++i) {
      starts[i] = a.data + a.rows[first + Min(i, rows - 1)];
    }
    DotLanes sums[kDotRows][Columns];
#pragma GCC unroll 12
    for (int64_t i = 0; i < kDotRows * Columns; ++i) {
      sums[i / Columns][i % Columns] = hn::Zero(kDotFloats);
    }
    for (int64_t k = 0; k < whole; ++k) {
#pragma GCC unroll 4
      for (int64_t i = 0; i < kDotRows; ++i) {
        const DotLanes x = hn::LoadU(kDotFloats, starts[i] + offsets[k]);
#pragma GCC unroll 3
        for (int64_t j = 0; j < Columns; ++j) {
          sums[i][j] = hn::MulAdd(
              x, hn::LoadU(kDotFloats, packed[j] + k * kDotLanes), sums[i][j]);
        }
      }
    }
    float totals[kDotRows][Columns];
#pragma GCC unroll 12
    for (int64_t i = 0; i < kDotRows * Columns; ++i) {
      totals[i / Columns][i % Columns] = hn::GetLane(
          hn::SumOfLanes(kDotFloats, sums[i / Columns][i % Columns]));
    }
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < Columns; ++j) {
        for (int64_t k = whole * kDotLanes; k < depth; ++k) {
          totals[i][j] += starts[i][a.columns[k]] * packed[j][k];
        }
        c.data[c.rows[first + i] + c.columns[j]] += totals[i][j];
      }
    }
  }
}

void AddThinMatmul(const Matrix& a, const Matrix& b, const Matrix& c) {
  constexpr decltype(&AddDots<1>) kKernels[kThin] = {AddDots<1>, AddDots<2>,
                                                     AddDots<3>};
  for (int64_t k = 0; k < a.columns.count; k += kDotDepth) {
    kKernels[c.columns.count - 1](a.Columns(k, kDotDepth), b.Rows(k, kDotDepth),
                                  c);
  }
}

void SetToAddend(const Matrix& c, Addend addend) {
  if (addend.result) return;
  for (int64_t row = 0; row < c.rows.count; ++row) {
    float* const to = c.data + c.rows[row];
    for (int64_t j = 0; j < c.columns.count; ++j) {
      to[j] = addend.bias != nullptr ? addend.bias[j] : 0;
    }
  }
}

void PackPanels(const Matrix& b, float* packed) {
  const int64_t depth = b.rows.count;
  const int64_t whole = b.columns.contiguous() ? b.columns.count / kPanel : 0;
  for (int64_t k = 0; k < depth; ++k) {
    const float* const row = b.data + b.rows[k];
    for (int64_t panel = 0; panel < whole; ++panel) {
      std::memcpy(packed + (panel * depth + k) * kPanel, row + panel * kPanel,
                  kPanel * sizeof(float));
    }
  }
  for (int64_t panel = whole; panel < PanelsFor(b.columns.count); ++panel) {
    // Spare columns repeat the last. Their sums are never stored.
    int64_t offsets[kPanel];
    for (int64_t j = 0; j < kPanel; ++j) {
      offsets[j] = b.columns[Min(panel * kPanel + j, b.columns.count - 1)];
    }
    float* to = packed + panel * depth * kPanel;
    for (int64_t k = 0; k < depth; ++k, to += kPanel) {
      const float* const row = b.data + b.rows[k];
      for (int64_t j = 0; j < kPanel; ++j) to[j] = row[offsets[j]];
    }
  }
}

void MultiplyPacked(const Matrix& a, const float* packed, const Matrix& c,
                    Addend addend) {
  const int64_t depth = a.columns.count;
  const int64_t block_depth = EvenBlockSize(depth, kBlockDepth);
  for (int64_t k = 0; k < depth; k += block_depth) {
    MultiplyByPanels(a.Columns(k, block_depth), packed + k * kPanel,
                     depth * kPanel, c,
                     k == 0 ? addend : Addend{.result = true});
  }
}

void MultiplyAny(const Matrix& a, const Matrix& b, const Matrix& c,
                 Addend addend) {
  const int64_t depth = a.columns.count;
  if (c.rows.count == 0 || c.columns.count == 0) return;
  if (depth == 0) return SetToAddend(c, addend);
  if (c.columns.count <= kThin && IsVectorizable(a.columns)) {
    SetToAddend(c, addend);
    return AddThinMatmul(a, b, c);
  }
  if (c.rows.count <= kThin && IsVectorizable(b.rows)) {
    SetToAddend(c, addend);
    return AddThinMatmul(b.Transposed(), a.Transposed(), c.Transposed());
  }
  alignas(64) float panels[kBlockDepth * kBlockColumns];
  const int64_t block_depth = EvenBlockSize(depth, kBlockDepth);
  for (int64_t column = 0; column < c.columns.count; column += kBlockColumns) {
    Addend first = addend;
    if (first.bias != nullptr) first.bias += column;
    for (int64_t k = 0; k < depth; k += block_depth) {
      const Matrix block =
          b.Rows(k, block_depth).Columns(column, kBlockColumns);
      PackPanels(block, panels);
      MultiplyByPanels(a.Columns(k, block_depth), panels,
                       block.rows.count * kPanel,
                       c.Columns(column, kBlockColumns),
                       k == 0 ? first : Addend{.result = true});
    }
  }
}

}  // namespace
}  // namespace shapeline::nn::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shapeline::nn::internal::cpu {

HWY_EXPORT(MultiplyAny);
HWY_EXPORT(MultiplyPacked);
HWY_EXPORT(PackPanels);

void Matmul(const Matrix& a, const Matrix& b, const Matrix& c, Addend addend) {
  HWY_DYNAMIC_DISPATCH(MultiplyAny)(a, b, c, addend);
}

int64_t PackedSize(int64_t rows, int64_t columns) {
  return HWY_STATIC_DISPATCH(PanelsFor)(columns) * rows *
         HWY_STATIC_DISPATCH(kPanel);
}

void Pack(const Matrix& b, float* packed) {
  HWY_DYNAMIC_DISPATCH(PackPanels)(b, packed);
}

void MatmulPacked(const Matrix& a, const float* packed, const Matrix& c,
                  Addend addend) {
  HWY_DYNAMIC_DISPATCH(MultiplyPacked)(a, packed, c, addend);
}

}  // namespace shapeline::nn::internal::cpu
#endif
