#include "shapeline/train/internal/backend/cpu/kernels/matmul.h"

#include <cstring>

namespace shapeline::nn::internal::cpu {
namespace {

constexpr int64_t kLanes = 8;
using Lanes [[gnu::vector_size(kLanes * sizeof(float))]] = float;

// A tile's sums fill twelve of AVX2's sixteen registers.
constexpr int64_t kTileRows = 6;
constexpr int64_t kPanel = 2 * kLanes;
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

// One panel's columns of a tile. `offsets` says where a row's numbers lie.
struct PanelWork {
  const int64_t* offsets;
  int64_t depth;
  const float* panel;
  int64_t first_column;
  int64_t columns;
  bool add;
  float bias[kPanel];
};

template <int64_t Rows>
void MultiplyTile(const Tile& tile, const PanelWork& work) {
  Lanes low[Rows];
  Lanes high[Rows];
#pragma GCC unroll 6
  for (int64_t row = 0; row < Rows; ++row) {
    std::memcpy(&low[row], work.bias, sizeof(Lanes));
    std::memcpy(&high[row], work.bias + kLanes, sizeof(Lanes));
    __builtin_prefetch(tile.c[row] + work.first_column, 1);
  }
  const float* panel = work.panel;
#pragma GCC unroll 2
  for (int64_t k = 0; k < work.depth; ++k, panel += kPanel) {
    Lanes b_low;
    Lanes b_high;
    std::memcpy(&b_low, panel, sizeof(Lanes));
    std::memcpy(&b_high, panel + kLanes, sizeof(Lanes));
    const int64_t offset = work.offsets[k];
#pragma GCC unroll 6
    for (int64_t row = 0; row < Rows; ++row) {
      const float a = tile.a[row][offset];
      low[row] += a * b_low;
      high[row] += a * b_high;
    }
  }
#pragma GCC unroll 6
  for (int64_t row = 0; row < Rows; ++row) {
    float* const c = tile.c[row] + work.first_column;
    Lanes sums[2] = {low[row], high[row]};
    if (work.columns < kPanel) {
      float edge[kPanel];
      std::memcpy(edge, sums, sizeof edge);
      for (int64_t j = 0; j < work.columns; ++j) {
        c[j] = work.add ? c[j] + edge[j] : edge[j];
      }
      continue;
    }
#pragma GCC unroll 2
    for (int64_t half = 0; half < 2; ++half) {
      Lanes sum = half == 0 ? low[row] : high[row];
      if (work.add) {
        Lanes before;
        std::memcpy(&before, c + half * kLanes, sizeof before);
        sum += before;
      }
      std::memcpy(c + half * kLanes, &sum, sizeof sum);
    }
  }
}

constexpr decltype(&MultiplyTile<1>) kTileKernels[] = {
    MultiplyTile<1>, MultiplyTile<2>, MultiplyTile<3>,
    MultiplyTile<4>, MultiplyTile<5>, MultiplyTile<6>};

#ifdef SHAPELINE_AVX2
// With AVX-512 a panel's row is one register, and a tile has room for several
// panels. Each sum takes the same steps as above, so the bits are the same.
constexpr int64_t kWidePanels = 4;
using WideLanes [[gnu::vector_size(kPanel * sizeof(float))]] = float;

template <int64_t Rows, int64_t Panels>
[[gnu::target("avx512f")]] void MultiplyWideTile(const Tile& tile,
                                                 const PanelWork& work,
                                                 int64_t pitch,
                                                 const float* bias) {
  WideLanes sums[Rows][Panels];
#pragma GCC unroll 24
  for (int64_t i = 0; i < Rows * Panels; ++i) {
    const int64_t column = work.first_column + i % Panels * kPanel;
    WideLanes start = {};
    if (bias != nullptr) std::memcpy(&start, bias + column, sizeof start);
    sums[i / Panels][i % Panels] = start;
    __builtin_prefetch(tile.c[i / Panels] + column, 1);
  }
  const float* panel = work.panel;
  for (int64_t k = 0; k < work.depth; ++k, panel += kPanel) {
    WideLanes b[Panels];
#pragma GCC unroll 4
    for (int64_t j = 0; j < Panels; ++j)
      std::memcpy(&b[j], panel + j * pitch, sizeof(WideLanes));
    const int64_t offset = work.offsets[k];
#pragma GCC unroll 6
    for (int64_t row = 0; row < Rows; ++row) {
      const float a = tile.a[row][offset];
#pragma GCC unroll 4
      for (int64_t j = 0; j < Panels; ++j) sums[row][j] += a * b[j];
    }
  }
#pragma GCC unroll 24
  for (int64_t i = 0; i < Rows * Panels; ++i) {
    float* const c =
        tile.c[i / Panels] + work.first_column + i % Panels * kPanel;
    WideLanes sum = sums[i / Panels][i % Panels];
    if (work.add) {
      WideLanes before;
      std::memcpy(&before, c, sizeof before);
      sum += before;
    }
    std::memcpy(c, &sum, sizeof sum);
  }
}

template <int64_t Panels>
constexpr decltype(&MultiplyWideTile<1, 1>) kWideKernels[] = {
    MultiplyWideTile<1, Panels>, MultiplyWideTile<2, Panels>,
    MultiplyWideTile<3, Panels>, MultiplyWideTile<4, Panels>,
    MultiplyWideTile<5, Panels>, MultiplyWideTile<6, Panels>};

// Returns how many of the columns it has done: no lone panel, nor part of one.
int64_t MultiplyWide(const Tile* tiles, int64_t count, PanelWork work,
                     int64_t pitch, int64_t columns, const float* bias) {
  work.first_column = 0;
  for (int64_t left = columns / kPanel; left > 1;) {
    const int64_t panels = EvenBlockSize(left, kWidePanels);
    const auto& kernels = panels == 2   ? kWideKernels<2>
                          : panels == 3 ? kWideKernels<3>
                                        : kWideKernels<4>;
    for (int64_t index = 0; index < count; ++index) {
      kernels[tiles[index].rows - 1](tiles[index], work, pitch, bias);
    }
    work.panel += panels * pitch;
    work.first_column += panels * kPanel;
    left -= panels;
  }
  return work.first_column;
}
#endif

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
                      const Matrix& c, Addend addend,
                      [[maybe_unused]] InstructionSet set) {
  const int64_t depth = a.columns.count;
  const bool pack = c.columns.count >= kColumnsToPackFor && depth > 1 &&
                    a.columns[1] - a.columns[0] != 1;
  int64_t offsets[kBlockDepth];
  for (int64_t k = 0; k < depth; ++k) {
    offsets[k] = pack ? k * kTileRows : a.columns[k];
  }
  alignas(64) float packed[kBlockRows * kBlockDepth];
  Tile tiles[kBlockTiles];
  PanelWork work = {offsets, depth, panels, 0, 0, addend.result, {}};
  for (int64_t row = 0; row < c.rows.count; row += kBlockRows) {
    const int64_t count =
        CutIntoTiles(a.Rows(row, kBlockRows), c.Rows(row, kBlockRows), tiles);
    if (pack) PackTiles(a.columns, count, tiles, packed);
    int64_t column = 0;
#ifdef SHAPELINE_AVX2
    if (set == InstructionSet::kAvx512) {
      work.panel = panels;
      column =
          MultiplyWide(tiles, count, work, pitch, c.columns.count, addend.bias);
    }
#endif
    for (; column < c.columns.count; column += kPanel) {
      work.panel = panels + column / kPanel * pitch;
      work.first_column = column;
      work.columns = Min(kPanel, c.columns.count - column);
      if (addend.bias != nullptr) {
        std::memcpy(work.bias, addend.bias + column,
                    work.columns * sizeof(float));
      }
      for (int64_t index = 0; index < count; ++index) {
        kTileKernels[tiles[index].rows - 1](tiles[index], work);
      }
    }
  }
}

// Whether a row can be read a whole vector at a time.
bool IsVectorizable(const Spacing& depth) {
  if (depth.count < kLanes) return false;
  if (depth.table == nullptr) return depth.stride == 1;
  for (int64_t k = 1; k < depth.count; ++k) {
    if (k % kLanes != 0 && depth[k] != depth[k - 1] + 1) return false;
  }
  return true;
}

// c += a * b as dot products, for few columns and at most kDotDepth of depth.
template <int64_t Columns>
void AddDots(const Matrix& a, const Matrix& b, const Matrix& c) {
  const int64_t depth = a.columns.count;
  const int64_t whole = depth / kLanes;
  alignas(64) float packed[Columns][kDotDepth];
  int64_t offsets[kDotDepth / kLanes];
  for (int64_t k = 0; k < depth; ++k) {
    if (k % kLanes == 0) offsets[k / kLanes] = a.columns[k];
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
    Lanes sums[kDotRows][Columns] = {};
    for (int64_t k = 0; k < whole; ++k) {
#pragma GCC unroll 4
      for (int64_t i = 0; i < kDotRows; ++i) {
        Lanes x;
        std::memcpy(&x, starts[i] + offsets[k], sizeof x);
#pragma GCC unroll 3
        for (int64_t j = 0; j < Columns; ++j) {
          Lanes y;
          std::memcpy(&y, packed[j] + k * kLanes, sizeof y);
          sums[i][j] += x * y;
        }
      }
    }
    float totals[kDotRows][Columns];
#pragma GCC unroll 4
    for (int64_t i = 0; i < kDotRows; ++i) {
#pragma GCC unroll 3
      for (int64_t j = 0; j < Columns; ++j) {
        Lanes s = sums[i][j];
        s += __builtin_shufflevector(s, s, 4, 5, 6, 7, 0, 1, 2, 3);
        s += __builtin_shufflevector(s, s, 2, 3, 0, 1, 6, 7, 4, 5);
        totals[i][j] = s[0] + s[1];
      }
    }
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < Columns; ++j) {
        for (int64_t k = whole * kLanes; k < depth; ++k) {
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

}  // namespace

InstructionSet WidestInstructionSet() {
#ifdef SHAPELINE_AVX2
  if (__builtin_cpu_supports("avx512f")) return InstructionSet::kAvx512;
#endif
  return InstructionSet::kBuild;
}

int64_t PackedSize(int64_t rows, int64_t columns) {
  return PanelsFor(columns) * rows * kPanel;
}

void Pack(const Matrix& b, float* packed) {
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

void MatmulPacked(const Matrix& a, const float* packed, const Matrix& c,
                  Addend addend, InstructionSet set) {
  const int64_t depth = a.columns.count;
  const int64_t block_depth = EvenBlockSize(depth, kBlockDepth);
  for (int64_t k = 0; k < depth; k += block_depth) {
    MultiplyByPanels(a.Columns(k, block_depth), packed + k * kPanel,
                     depth * kPanel, c,
                     k == 0 ? addend : Addend{.result = true}, set);
  }
}

void Matmul(const Matrix& a, const Matrix& b, const Matrix& c, Addend addend,
            InstructionSet set) {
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
      Pack(block, panels);
      MultiplyByPanels(a.Columns(k, block_depth), panels,
                       block.rows.count * kPanel,
                       c.Columns(column, kBlockColumns),
                       k == 0 ? first : Addend{.result = true}, set);
    }
  }
}

}  // namespace shapeline::nn::internal::cpu
