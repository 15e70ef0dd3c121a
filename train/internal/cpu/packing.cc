#include "shapeline/train/internal/cpu/packing.h"

#include <algorithm>
#include <numeric>

#include "absl/types/span.h"
#include "shapeline/train/internal/cpu/arithmetic.h"

namespace shapeline::nn::internal::cpu {
namespace {

// Enough rows to repay a pass over the recurrent weights.
constexpr int64_t kGroupRows = 16;

}  // namespace

Packing::Packing(const Extents& extents) {
  const std::vector<int64_t>& lengths = extents.lengths;
  std::vector<int64_t> order(extents.rows);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](int64_t a, int64_t b) {
    return lengths[a] != lengths[b] ? lengths[a] > lengths[b] : a < b;
  });

  padded_places_.reserve(extents.real_steps());
  for (int64_t first = 0; first < extents.rows; first += kGroupRows) {
    auto rows = absl::MakeConstSpan(order).subspan(first, kGroupRows);
    Group& group = groups_.emplace_back();
    for (int64_t step = 0; step < lengths[rows.front()]; ++step) {
      while (lengths[rows.back()] <= step) rows.remove_suffix(1);
      group.push_back({.first = size(), .rows = std::ssize(rows)});
      for (const int64_t row : rows) {
        padded_places_.push_back(row * extents.steps + step);
      }
    }
  }
}

void Packing::Pack(int64_t width, const float* padded, float* packed) const {
  for (const int64_t place : padded_places_) {
    packed = std::copy_n(padded + place * width, width, packed);
  }
}

void Packing::AddUnpacked(int64_t width, const float* packed,
                          float* padded) const {
  for (const int64_t place : padded_places_) {
    AddScaled(width, 1, packed, padded + place * width);
    packed += width;
  }
}

}  // namespace shapeline::nn::internal::cpu
